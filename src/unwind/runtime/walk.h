/*
 * What the walks of all runtimes share. Like unwind/unwinder.h, this text is compiled twice: into
 * BPF, and into Dowse, for deferred stacks and for threads that are asleep. The includer defines:
 *
 *	WALK_ROUTINE	what precedes a function that BPF verifies once. Such calls may nest three
 *deep WALK_LOOP	what precedes a loop that must not be unrolled
 *	at_most()	the lesser of two numbers
 *
 * and the functions that are declared first.
 *
 * A step that meets a new key describes its code with script_introduce() and returns, having
 *changed nothing else. The includer sends that, and takes the step again.
 */
#pragma once

#include "abi/jstack.h"
#include "unwind/unwinder.h"

UNWIND_INLINE struct script_work *script_of(uint64_t walk);
UNWIND_INLINE struct script_frame *script_frame_at(uint64_t walk, uint64_t index);

/* From the traced process. What cannot be read becomes zeros. */
UNWIND_INLINE bool script_read(uint64_t walk, void *to, uint64_t size, uint64_t address);

/* A word of our own memory, which need not be aligned. */
UNWIND_INLINE uint64_t script_load(const uint8_t *bytes);

UNWIND_INLINE bool script_knows(uint64_t walk, uint64_t key);

enum {
	WORD = sizeof(uint64_t),

	/* Besides an enum unwind_end, a step in generated code may say that it is not its
	 * runtime's. */
	STEP_NATIVE = 32,

	/* Some of x86-64's struct pt_regs. */
	SLOT_R13 = SLOT_SAVED + 2,
	SLOT_R12 = SLOT_SAVED + 3,
	SLOT_RBX = SLOT_SAVED + 5,
	SLOT_R9 = SLOT_SAVED + 8,
	SLOT_RAX = SLOT_SAVED + 10,
};

/* 0 if it cannot be read. */
UNWIND_INLINE uint64_t user_word(uint64_t walk, uint64_t address)
{
	uint64_t word;

	script_read(walk, &word, sizeof(word), address);
	return word;
}

/* member() then reads the copy. */
UNWIND_INLINE bool copy_object(uint64_t walk, uint64_t address, uint64_t size)
{
	return script_read(walk, script_of(walk)->copy, at_most(size, SCRIPT_COPY_SIZE), address);
}

/* Like copy_object(), for one that may be shorter and end with its page. */
UNWIND_INLINE bool copy_in_page(uint64_t walk, uint64_t address, uint64_t size)
{
	return copy_object(walk, address, size) ||
	       copy_object(walk, address, SMALLEST_PAGE - address % SMALLEST_PAGE);
}

UNWIND_INLINE uint64_t member(const struct script_work *s, uint64_t offset)
{
	return script_load(&s->copy[offset % SCRIPT_COPY_SIZE]);
}

UNWIND_INLINE int64_t int_member(const struct script_work *s, uint64_t offset)
{
	return (int32_t)member(s, offset);
}

UNWIND_INLINE uint64_t window_word(const struct script_work *s, uint64_t offset)
{
	return script_load(&s->window[offset % SCRIPT_WINDOW_SIZE]);
}

/* Fills the window with what precedes `end`, from no lower than the page of `lowest`. Returns its
 * start, or 0. */
UNWIND_INLINE uint64_t read_window(uint64_t walk, uint64_t lowest, uint64_t end)
{
	uint64_t size = at_most(end - lowest + lowest % SMALLEST_PAGE, SCRIPT_WINDOW_SIZE);

	return script_read(walk, script_of(walk)->window, size, end - size) ? end - size : 0;
}

/* The caller then fills in the objects that there are. */
UNWIND_INLINE struct code_message *script_introduce(struct script_work *s, uint64_t key,
						    uint32_t kind, uint64_t parent)
{
	s->code.head.id = s->sending = 0;
	s->code.key = key;
	s->code.parent = parent;
	s->code.kind = kind;
	s->code.number = 0;
	s->code.runtime = s->message.runtime;
	s->code.load_bias = s->message.load_bias;
	for (int i = 0; i < CODE_OBJECTS; i++)
		s->code.objects[i] = (struct sent_object){ 0 };
	return &s->code;
}

UNWIND_INLINE void set_object(struct script_work *s, uint64_t which, uint64_t address,
			      uint64_t size)
{
	s->code.objects[at_most(which, CODE_OBJECTS - 1)] =
		(struct sent_object){ .address = address, .size = at_most(size, INT32_MAX) };
}

/* False if there is no room. */
UNWIND_INLINE bool script_add(uint64_t walk, uint64_t code, int64_t position, uint64_t place)
{
	struct script_work *s = script_of(walk);

	if (s->message.count >= s->capacity)
		return false;
	*script_frame_at(walk, s->message.count++) = (struct script_frame){ code, position, place };
	s->hash = hash_mix(s->hash, code + position);
	s->has_unreadable_frame |= !code;
	return true;
}

/* Adds a frame of generated code, after the native frames that have been recorded. */
UNWIND_INLINE bool script_add_generated(uint64_t walk, uint64_t code, int64_t position)
{
	struct script_work *s = script_of(walk);
	uint32_t index = unwind_state_of(walk)->count;

	s->hash += index;
	return script_add(walk, code, position, index);
}

/* Moves the native walk on to a frame's caller. */
UNWIND_INLINE void script_return_to(struct unwind_state *state, uint64_t pc, uint64_t sp,
				    uint64_t fp)
{
	state->values[SLOT_PC] = pc;
	state->values[SLOT_SP] = sp;
	state->values[SLOT_FP] = fp;
	state->status[SLOT_FP] = SLOT_IS_KNOWN;
	state->status[SLOT_SECOND_FP] = SLOT_IS_LOST;
	state->is_return = true;
	state->is_innermost = false;
}

UNWIND_INLINE bool is_generated_code(const struct unwind_mapping *mapping)
{
	return mapping->offset == mapping->start;
}
