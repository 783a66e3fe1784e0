#include "unwind/runtime/v8_code.h"

#include "unwind/runtime/v8_deopt.h"

enum {
	FUNCTION_ENTRY = -1, /* a bytecode offset */
	WIDE_PREFIXES =
		2, /* the first bytecodes; each makes the next one's operands twice as wide */
	LONGEST_NAME = 1024, /* a script may have its whole source as its URL */
	LINE_SEPARATOR = 0x2028,

	/* A SourcePosition is a flag, an offset in the script, and an inlining's number; each
	 * plus 1. */
	SCRIPT_OFFSET_BITS = 30,
	INLINING_BITS = 16,
	INLINING_SIZE = 16, /* the call's SourcePosition, and the index of the function */
	DEEPEST_INLINING = 64,
};

struct v8_code {
	enum v8_code_kind kind;
	const struct runtime_instance *instance;
	const struct v8_code *parent; /* may be NULL */
	const char *name;
	struct reader positions, details; /* the objects V8_POSITIONS and V8_INLININGS */
	struct v8_deopt_data deopt;
	VEC(const struct v8_code *) inlined;

	/* Of a script. */
	int lines_before;
	VEC(uint32_t) line_ends;
	size_t known_length;
};

/* NULL if a piece of it could not be read. */
static const char *read_name(const struct sent_code *sent)
{
	const struct sent_object *pieces = sent->message->objects;
	CLEANUP(text_free) struct text name = { 0 };

	for (size_t i = V8_NAME; i < CODE_OBJECTS && pieces[i].size; i++) {
		const char *piece = sent_text(sent, sent->objects[i],
					      pieces[i].is_wide ? "UTF-16LE" : "ISO-8859-1");

		if (!piece)
			return NULL;
		text_puts(&name, piece);
	}
	return name.length ? arena_strndup(sent->arena, name.bytes, MIN(name.length, LONGEST_NAME))
			   : "<anonymous>";
}

/* As V8 counts them: a carriage return ends a line unless a line feed follows. */
static void find_line_ends(const struct sent_code *sent, struct v8_code *script)
{
	struct reader source = sent->objects[V8_SOURCE];
	unsigned size = sent->message->objects[V8_SOURCE].is_wide ? 2 : 1, previous = 0;

	script->known_length = reader_left(&source) / size;
	for (uint32_t i = 0; i < script->known_length; i++) {
		unsigned character = reader_unsigned(&source, size);

		if (character == '\n' && previous == '\r')
			vec_last(&script->line_ends) = i;
		else if (character == '\n' || character == '\r' ||
			 (character & ~1u) == LINE_SEPARATOR)
			vec_push_in(sent->arena, &script->line_ends, i);
		previous = character;
	}
}

const void *v8_read_code(const struct sent_code *sent)
{
	const struct code_message *message = sent->message;
	struct v8_code *code = ARENA_NEW(sent->arena, struct v8_code, message->kind, sent->instance,
					 sent->earlier(sent, message->parent), read_name(sent),
					 sent_copy(sent, sent->objects[V8_POSITIONS]),
					 sent_copy(sent, sent->objects[V8_INLININGS]),
					 .lines_before = message->number);

	code->deopt = (struct v8_deopt_data){ sent->instance,
					      sent_copy(sent, sent->objects[V8_DEOPT_DATA]),
					      code->positions, code->details };
	find_line_ends(sent, code);
	for (int i = 0; code->kind >= V8_OPTIMIZED && i < message->number; i++) {
		const struct v8_code *link =
			sent->earlier(sent, hash_mix(message->key, i) | HASH_BIT);

		vec_push_in(sent->arena, &code->inlined, link ? link->parent : NULL);
	}
	return code;
}

/* The sign is the lowest bit. */
static int64_t zigzag(uint64_t number)
{
	return (int64_t)(number >> 1 ^ -(number & 1));
}

/* The last SourcePosition at or before an offset in the code, or 0. Both come as differences. */
static uint64_t source_position(const struct v8_code *code, int64_t wanted)
{
	struct reader table = code->positions;
	uint64_t position = 0;

	for (int64_t offset = FUNCTION_ENTRY; reader_left(&table);) {
		uint32_t step = reader_uleb128(&table);

		/* The sign, or the low bits, tell what kind of position it is. */
		offset += step >> (code->instance->description.v8.packs_flags ? 2 : 1);
		if (offset > wanted)
			break;
		position += zigzag(reader_uleb128(&table));
	}
	return table.failed ? 0 : position;
}

static unsigned line_of(const struct v8_code *script, uint64_t position)
{
	size_t offset = (position >> 1) % (1 << SCRIPT_OFFSET_BITS) - 1, low = 0;

	if (position % 2 || offset > script->known_length || !script->known_length)
		return 0;
	for (size_t high = script->line_ends.count; low < high;) {
		size_t middle = (low + high) / 2;

		if (script->line_ends.items[middle] < offset)
			low = middle + 1;
		else
			high = middle;
	}
	return script->lines_before + low + 1;
}

static void add_place(const struct v8_code *function, uint64_t position, script_place_list *places)
{
	const struct v8_code *script = function ? function->parent : NULL;

	vec_push(places, { function ? function->name : NULL, script ? script->name : NULL,
			   script ? line_of(script, position) : 0 });
}

/* The table has the size of the prologue, and then that of each bytecode's machine code. */
static int64_t baseline_bytecode_offset(const struct v8_code *code, int64_t wanted)
{
	struct reader table = code->positions, bytecode = code->details;
	int64_t offset = FUNCTION_ENTRY;

	for (uint64_t end = reader_uleb128(&table); end <= (uint64_t)wanted;
	     end += reader_uleb128(&table)) {
		offset = (int64_t)bytecode.offset;

		unsigned opcode = reader_unsigned(&bytecode, 1);
		unsigned scale = opcode < WIDE_PREFIXES ? opcode + 1 : 0;

		if (scale)
			opcode = reader_unsigned(&bytecode, 1);
		reader_bytes(&bytecode,
			     code->instance->v8.bytecode_sizes[scale][opcode] - UINT64_C(1));
		if (table.failed || bytecode.failed)
			return V8_NO_POSITION;
	}
	return offset;
}

static void add_optimized(const struct v8_code *code, int64_t offset, script_place_list *places)
{
	uint64_t position = source_position(code, v8_undo_deopt(&code->deopt, offset)), inlining;

	for (int depth = 0;
	     depth < DEEPEST_INLINING &&
	     (inlining = (position >> 1 >> SCRIPT_OFFSET_BITS) % (1 << INLINING_BITS));
	     depth++) {
		struct reader inlinings = code->details;

		reader_seek(&inlinings, (inlining - 1) * INLINING_SIZE);

		uint64_t call = reader_unsigned(&inlinings, sizeof(uint64_t));
		int64_t index = reader_signed(&inlinings, sizeof(int32_t));

		if (inlinings.failed || index >= (int64_t)code->inlined.count)
			add_place(NULL, 0, places);
		else
			add_place(index < 0 ? code->parent : code->inlined.items[index], position,
				  places);
		position = call;
	}
	add_place(code->parent, position, places);
}

static void add_maglev(const struct v8_code *code, int64_t offset, script_place_list *places)
{
	AUTO_VEC v8_translated_frames frames = { 0 };
	bool is_near = false;

	if (!v8_translate(&code->deopt, offset, &frames, &is_near)) {
		if (code->inlined.count)
			vec_push(places, { "[inlined functions not known]" });
		add_place(code->parent, 0, places);
		return;
	}
	for (size_t i = frames.count; i--;) {
		uint64_t literal = frames.items[i].literal;
		const struct v8_code *function = !i ? code->parent
						 : literal < code->inlined.count
							 ? code->inlined.items[literal]
							 : NULL;

		add_place(function,
			  function ? source_position(function, frames.items[i].bytecode_offset) : 0,
			  places);
		vec_last(places).is_near = is_near;
	}
}

void v8_name_frame(const void *code, int64_t position, script_place_list *places)
{
	const struct v8_code *function = code;

	if (function->kind >= V8_OPTIMIZED) {
		(function->kind == V8_MAGLEV ? add_maglev : add_optimized)(function, position,
									   places);
		return;
	}
	if (function->kind == V8_BASELINE) {
		position = baseline_bytecode_offset(function, position);
		function = function->parent;
	}
	add_place(function, function ? source_position(function, position) : 0, places);
}
