/*
 * Walks Perl's context stacks, as caller() does. A context names a sub or an eval, and holds the
 * statement that called it. So a frame is a context with the statement of the next one further in.
 */
#pragma once

#include "unwind/runtime/walk.h"

/* From Perl's headers: offsets, and then values. */
enum {
	SV_BODY = 0,
	CV_GLOB = 56, /* or the name itself, if CV_IS_NAMED */
	CV_STASH = 32,
	CV_FLAGS = 92,
	CV_DEPTH = 96,
	GV_NAME = 32,
	GV_STASH = 40,
	SV_FLAGS = 12,
	HV_NAME = 32,
	HV_NAME_COUNT = 60,
	HEK_LENGTH = 4,
	HEK_TEXT = 8,
	OP_NEXT = 0,
	OP_SIBLING = 8, /* or the parent, after the last */
	OP_TARGET = 24, /* the type that a nulled op had */
	OP_BITS = 32,
	OP_FIRST = 40,
	COP_LINE = 36,
	COP_FILE = 48, /* without threads, a glob whose name has "_<" before the file's */
	COP_SEQUENCE = 60,
	SI_CONTEXTS = 8,
	SI_PREVIOUS = 16,
	SI_TOP = 32,
	CX_STATEMENT = 16,
	CX_RETURN_OP = 48,
	CX_SUB = 72,
	CX_SIZE = 104,

	CV_IS_NAMED = 0x8000,
	CV_IS_LEXICAL = 0x10000,
	HV_HAS_NAME = 0x2000000,
	OP_TYPE_MASK = 0x1ff,
	OP_HAS_SIBLING = 1 << 14,
	OP_HAS_KIDS = 4 << 16,
	OP_SCOPE_AFTER_NEXTSTATE = 5,
	CX_TYPE_MASK = 15,
	CX_SORT = 0,
	CX_IS_SUB = 9,
	CX_IS_FORMAT = 10,
	CX_IS_EVAL = 11,
	CX_EVAL_BLOCK = 0x40,
	CX_HIDDEN = 0x80, /* a try block, or the second entry of a sub for a regular expression */

	/* In glibc's struct pthread on x86-64: the first 32 keys, each a serial number and a value.
	 */
	THREAD_KEYS = 0x310,

	LONGEST_PERL_PATH = 512,
	OPS_PER_STEP = 32,
	MOST_OPS = 1024,
};

UNWIND_INLINE uint64_t perl_interpreter(uint64_t walk, const struct script_work *s)
{
	const struct perl_layout *layout = &s->runtime.perl;
	uint64_t bias = s->message.load_bias;

	if (!layout->first_interpreter)
		return bias;

	uint64_t first = user_word(walk, bias + layout->first_interpreter);
	uint32_t key = user_word(walk, bias + layout->thread_key);

	if (!first || !layout->thread_key || key >= 32)
		return first;
	return user_word(walk, s->message.thread_pointer + THREAD_KEYS + (2 * key + 1) * WORD);
}

WALK_ROUTINE uint64_t perl_enter_stack(uint64_t walk, uint64_t stack_info)
{
	struct script_work *s = script_of(walk);

	if (!copy_object(walk, stack_info, SI_TOP + WORD))
		return SCRIPT_UNREADABLE;
	s->at.perl.stack_info = member(s, SI_PREVIOUS);
	s->at.perl.contexts = member(s, SI_CONTEXTS);
	s->at.perl.context = int_member(s, SI_TOP);
	return SCRIPT_GOING;
}

WALK_ROUTINE uint64_t perl_begin(uint64_t walk)
{
	struct script_work *s = script_of(walk);
	const struct perl_layout *layout = &s->runtime.perl;
	uint64_t interpreter = perl_interpreter(walk, s);
	uint64_t stack_info = user_word(walk, interpreter + layout->stack_info);

	s->at.perl.has_begun = true;
	s->at.perl.statement = user_word(walk, interpreter + layout->statement);
	s->at.perl.op = user_word(walk, interpreter + layout->op);
	return stack_info && s->at.perl.statement ? perl_enter_stack(walk, stack_info)
						  : SCRIPT_COMPLETE;
}

UNWIND_INLINE void set_name(uint64_t walk, uint64_t object, uint64_t name)
{
	uint32_t length = user_word(walk, name + HEK_LENGTH);

	if (length && length < LONGEST_PERL_PATH)
		set_object(script_of(walk), object, name + HEK_TEXT, length + 2);
}

/* A stash may have several names, of which the first is the one that it was given. */
WALK_ROUTINE uint64_t perl_stash_name(uint64_t walk, uint64_t stash)
{
	uint64_t body = user_word(walk, stash + SV_BODY), name = user_word(walk, body + HV_NAME);

	if (!(user_word(walk, stash + SV_FLAGS) & HV_HAS_NAME))
		return 0;
	return (uint32_t)user_word(walk, body + HV_NAME_COUNT) ? user_word(walk, name) : name;
}

WALK_ROUTINE uint64_t perl_describe_sub(uint64_t walk, uint64_t body)
{
	uint64_t flags = user_word(walk, body + CV_FLAGS), name = user_word(walk, body + CV_GLOB);
	uint64_t stash = flags & CV_IS_LEXICAL ? 0 : user_word(walk, body + CV_STASH);

	if (!(flags & CV_IS_NAMED)) {
		uint64_t glob = user_word(walk, name + SV_BODY);

		name = user_word(walk, glob + GV_NAME);
		stash = user_word(walk, glob + GV_STASH);
	}
	set_name(walk, PERL_NAME, name);
	set_name(walk, PERL_PACKAGE, perl_stash_name(walk, stash));
	return 0;
}

/* Copies the start of the file's name, which tells it from others. Returns where it is. */
WALK_ROUTINE uint64_t perl_copy_path(uint64_t walk, uint64_t file)
{
	if (!script_of(walk)->runtime.perl.first_interpreter)
		file = user_word(walk, user_word(walk, file + SV_BODY) + GV_NAME) + HEK_TEXT + 2;
	copy_in_page(walk, file, LONGEST_PERL_PATH);
	return file;
}

/* Sums up the copied text. The result's low half is its size in whole words, with its NUL. */
WALK_ROUTINE uint64_t perl_digest_path(uint64_t walk)
{
	const uint64_t ones = UINT64_MAX / UINT8_MAX;
	uint64_t hash = 0, size = 0;

	WALK_LOOP
	for (uint64_t zeros = 0; !zeros && size < LONGEST_PERL_PATH; size += WORD) {
		uint64_t word = member(script_of(walk), size);

		zeros = (word - ones) & ~word & ones << 7;
		hash = hash_mix(hash, word & (zeros ^ (zeros - 1)));
	}
	return hash << 32 | size;
}

/* Moves the search on by one op. Returns true when it is over; `lines` at `depth` then has the
 * line. */
WALK_ROUTINE uint64_t perl_visit_op(uint64_t walk)
{
	struct script_work *s = script_of(walk);
	struct perl_walk *at = &s->at.perl;

	if (!at->visits_left-- || !copy_in_page(walk, at->visiting, OP_FIRST + WORD)) {
		at->depth = 0;
		return true;
	}

	uint64_t bits = member(s, OP_BITS), type = bits & OP_TYPE_MASK, depth = at->depth;
	bool is_scope = type == at->statement_type + OP_SCOPE_AFTER_NEXTSTATE;

	if (!at->is_climbing) {
		if (!type && member(s, OP_TARGET) == at->statement_type)
			at->lines[depth % PERL_OP_DEPTH] = member(s, COP_LINE);
		if (at->is_return_op ? member(s, OP_NEXT) == at->op && !is_scope
				     : at->visiting == at->op)
			return true;
		if (bits & OP_HAS_KIDS && depth + 1 < PERL_OP_DEPTH) {
			at->lines[(depth + 1) % PERL_OP_DEPTH] = at->lines[depth % PERL_OP_DEPTH];
			at->depth++;
			at->visiting = member(s, OP_FIRST);
			return false;
		}
	}
	if (!depth)
		return true;
	at->is_climbing = !(bits & OP_HAS_SIBLING);
	at->depth -= at->is_climbing;
	at->visiting = member(s, OP_SIBLING);
	return false;
}

/*
 * The only statement of a block is optimised away, and so is never the current one. Its line is
 * found in the tree of the statement around it. Returns whether the search is over.
 */
WALK_ROUTINE uint64_t perl_search_line(uint64_t walk, uint64_t key)
{
	struct script_work *s = script_of(walk);
	struct perl_walk *at = &s->at.perl;

	if (at->searched_key != key) {
		copy_object(walk, at->statement, COP_FILE);
		at->searched_key = key;
		at->statement_type = member(s, OP_BITS) & OP_TYPE_MASK;
		at->visiting = member(s, OP_SIBLING);
		at->visits_left = at->op && member(s, OP_BITS) & OP_HAS_SIBLING ? MOST_OPS : 0;
		at->depth = at->is_climbing = 0;
		at->lines[0] = member(s, COP_LINE);
	}
	WALK_LOOP
	for (int i = 0; i < OPS_PER_STEP; i++) {
		if (perl_visit_op(walk))
			return true;
	}
	return false;
}

/* Statements are numbered as they are compiled. The compiler's own has no type, and changes files.
 */
WALK_ROUTINE uint64_t perl_place_key(uint64_t walk, uint64_t sub_name)
{
	struct script_work *s = script_of(walk);
	const struct perl_walk *at = &s->at.perl;

	if (!copy_object(walk, at->statement, COP_SEQUENCE + sizeof(uint32_t)))
		return 0;

	uint64_t key = hash_mix(hash_mix(s->message.process_key, at->statement), sub_name);

	key = hash_mix(key, member(s, COP_SEQUENCE) << 32 | (uint32_t)member(s, COP_LINE));
	if (member(s, OP_BITS) & OP_TYPE_MASK)
		return hash_mix(key, at->op + at->is_return_op) | HASH_BIT;
	perl_copy_path(walk, member(s, COP_FILE));
	return hash_mix(key, perl_digest_path(walk)) | HASH_BIT;
}

/* `body` is that of the sub's CV. The frame has been added if the result is SCRIPT_COMPLETE. */
UNWIND_INLINE uint64_t perl_add_frame(uint64_t walk, uint32_t kind, uint64_t body)
{
	struct script_work *s = script_of(walk);
	struct perl_walk *at = &s->at.perl;
	uint64_t key = perl_place_key(walk, body ? member(s, CV_GLOB) : kind);

	if (!key)
		return SCRIPT_UNREADABLE;
	if (script_knows(walk, key))
		return script_add(walk, key, 0, 0) ? SCRIPT_COMPLETE : SCRIPT_FRAME_LIMIT;
	if (!perl_search_line(walk, key))
		return SCRIPT_GOING;
	at->searched_key = 0;
	script_introduce(s, key, kind, 0)->number = (int32_t)at->lines[at->depth % PERL_OP_DEPTH];
	if (body)
		perl_describe_sub(walk, body);

	uint64_t path = perl_copy_path(walk, user_word(walk, at->statement + COP_FILE));

	set_object(s, PERL_PATH, path, (uint32_t)perl_digest_path(walk));
	return SCRIPT_GOING;
}

/* A call from C ends a run of the interpreter. Frames further out belong to an earlier run. */
UNWIND_INLINE void end_run(uint64_t walk)
{
	struct script_work *s = script_of(walk);

	if (s->message.count)
		script_frame_at(walk, s->message.count - 1)->place++;
	s->hash++;
}

UNWIND_INLINE uint64_t perl_take_context(uint64_t walk, struct script_work *s)
{
	struct perl_walk *at = &s->at.perl;

	if (!copy_object(walk, at->contexts + at->context * CX_SIZE, CX_SUB + WORD))
		return SCRIPT_UNREADABLE;

	uint8_t flags = member(s, 0), type = flags & CX_TYPE_MASK;
	uint64_t statement = member(s, CX_STATEMENT), return_op = member(s, CX_RETURN_OP);
	bool is_sub = type == CX_IS_SUB || type == CX_IS_FORMAT;
	uint64_t body = is_sub ? user_word(walk, member(s, CX_SUB) + SV_BODY) : 0;

	if ((is_sub || type == CX_IS_EVAL) && !(flags & CX_HIDDEN)) {
		bool has_body = is_sub && copy_object(walk, body, CV_DEPTH + sizeof(int32_t));

		/* Unless it recurses, the innermost has not begun if it has its caller's statement.
		 */
		if (at->is_return_op || statement != at->statement ||
		    (has_body && int_member(s, CV_DEPTH) > 1)) {
			uint64_t end =
				is_sub == has_body
					? perl_add_frame(walk, is_sub ? PERL_SUB : PERL_EVAL, body)
					: SCRIPT_UNREADABLE;

			if (end != SCRIPT_COMPLETE)
				return end;
		}
		at->statement = statement;
		at->op = return_op;
		at->is_return_op = true;
	}
	if (type == CX_SORT ||
	    (!return_op && (is_sub || (type == CX_IS_EVAL && !(flags & CX_EVAL_BLOCK)))))
		end_run(walk);
	at->context--;
	return SCRIPT_GOING;
}

WALK_ROUTINE uint64_t perl_step(uint64_t walk)
{
	struct script_work *s = script_of(walk);
	const struct perl_walk *at = &s->at.perl;

	if (!at->has_begun)
		return perl_begin(walk);
	if (at->context >= 0)
		return perl_take_context(walk, s);
	if (at->stack_info)
		return perl_enter_stack(walk, at->stack_info);

	uint64_t end = perl_add_frame(walk, PERL_MAIN, 0);

	if (end == SCRIPT_COMPLETE)
		end_run(walk);
	return end;
}
