/*
 * Steps the frames of V8's generated code and built-ins on x86-64. Each has a frame pointer, and a
 * JavaScript frame holds its function. An interpreted one holds its position too. For a compiled
 * one that comes from the pc, and the code's own tables tell which functions were inlined there.
 *
 * Many built-ins have no frame. The return address that leads from one to compiled code is then
 * looked for on the stack, and accepted if that code is the function's.
 */
#pragma once

#include "unwind/runtime/v8_object.h"

enum {
	CODE_ALIGNMENT = 64,
	CODE_SCAN_WINDOWS = 256,
	RETURN_SEARCH_WORDS = 24,
	LARGEST_V8_FRAME = 1 << 20,

	/* How much of a frame exists once it has these. */
	FUNCTION_DEPTH = 2 * WORD,
	BYTECODE_DEPTH = 4 * WORD,
	OFFSET_DEPTH = 5 * WORD,

	FRAME_SETUP = 0xe5894855, /* push rbp; mov rbp, rsp */
	LONGEST_V8_PROLOGUE = 48,
	RETURN_WITH_POP = 0xc2, /* and the plain one is next */
};

/* Looks back through one window for the map of an InstructionStream. Returns whether to go on. */
WALK_ROUTINE uint64_t v8_scan_for_code(uint64_t walk)
{
	struct script_work *s = script_of(walk);
	struct v8_walk *at = &s->at.v8;
	uint64_t start = read_window(walk, at->scanning, at->scanning + WORD);

	WALK_LOOP
	for (int i = 0; i < SCRIPT_WINDOW_SIZE / CODE_ALIGNMENT && start && at->scanning >= start;
	     i++) {
		uint64_t word = window_word(s, at->scanning - start);

		if (is_pointer(word) && type_of_map(walk, word) == s->runtime.v8.stream_type) {
			at->start = at->scanning + s->runtime.v8.stream_start;
			return false;
		}
		at->scanning -= CODE_ALIGNMENT;
	}
	return start;
}

/* Notes the compiled JavaScript that holds an address, and returns its kind; else V8_FUNCTION. */
WALK_ROUTINE uint64_t v8_find_code(uint64_t walk, uint64_t address)
{
	struct script_work *s = script_of(walk);
	const struct v8_layout *layout = &s->runtime.v8;
	struct v8_walk *at = &s->at.v8;

	at->start = 0;
	at->scanning = address - address % CODE_ALIGNMENT - layout->stream_start;
	WALK_LOOP
	for (int i = 0; i < CODE_SCAN_WINDOWS; i++) {
		if (!v8_scan_for_code(walk))
			break;
	}

	uint64_t stream = at->scanning + HEAP_OBJECT_TAG;

	if (!at->start ||
	    v8_open(walk, layout->stream_type == layout->code_type
				  ? stream
				  : field_of(walk, stream, STREAM_CODE)) != layout->code_type)
		return V8_FUNCTION;
	at->size = (uint32_t)member(s, layout->code_size);
	at->metadata_size = member(s, layout->code_size) >> 32;
	at->data = member(s, layout->code_data);
	at->positions = member(s, layout->code_positions);
	at->position = (int64_t)(address - at->start);
	if (address - at->start >= at->size)
		return V8_FUNCTION;

	uint64_t tier = (member(s, layout->code_flags) & CODE_KIND_MASK) - layout->baseline_kind;

	if (!tier)
		return V8_BASELINE;
	if (v8_open(walk, at->data) == NO_TYPE ||
	    smi_value(member(s, ARRAY_LENGTH)) <= layout->deopt_inlinings)
		return V8_FUNCTION;
	return tier == 1 ? V8_MAGLEV : V8_OPTIMIZED;
}

/* The function of the optimised code that has just been found. */
WALK_ROUTINE uint64_t v8_optimized_function(uint64_t walk)
{
	struct script_work *s = script_of(walk);
	const struct v8_layout *layout = &s->runtime.v8;
	uint64_t shared = member(s, ARRAY_START + WORD * layout->deopt_function);

	s->at.v8.compilation = member(s, ARRAY_START + WORD * layout->deopt_id);
	return layout->wraps_function ? field_of(walk, shared, WRAPPED_FUNCTION) : shared;
}

/* The first word between the stack pointer and the frame's fixed part that leads to generated code.
 */
WALK_ROUTINE uint64_t v8_find_return(uint64_t walk)
{
	struct script_work *s = script_of(walk);
	const struct unwind_state *state = unwind_state_of(walk);
	uint64_t sp = state->values[SLOT_SP];
	uint64_t size = at_most(state->values[SLOT_FP] - FUNCTION_DEPTH - sp,
				(uint64_t)RETURN_SEARCH_WORDS * WORD);

	script_read(walk, s->window, size, sp);
	WALK_LOOP
	for (uint64_t done = 0; done < (uint64_t)RETURN_SEARCH_WORDS * WORD && done < size;
	     done += WORD) {
		uint64_t word = window_word(s, done);

		if ((uint32_t)word && word >> 32 && unwind_locate(walk, word) &&
		    is_generated_code(&state->mapping))
			return word;
	}
	return 0;
}

/* Whether optimised code has yet to make its frame, or has taken it down. */
WALK_ROUTINE uint64_t v8_is_outside_frame(uint64_t walk, uint64_t pc)
{
	struct script_work *s = script_of(walk);
	uint64_t start = s->at.v8.start;

	if (((uint8_t)user_word(walk, pc) & ~1) == RETURN_WITH_POP)
		return true;
	if (pc - start >= LONGEST_V8_PROLOGUE || !copy_object(walk, pc - 1, LONGEST_V8_PROLOGUE))
		return false;
	WALK_LOOP
	for (uint64_t i = 0; i < LONGEST_V8_PROLOGUE - sizeof(uint32_t); i++) {
		if ((uint32_t)member(s, i) == FRAME_SETUP)
			return true;
	}
	return false;
}

/* A handler keeps the position in r9, and stores it in the frame only before it makes a call. */
WALK_ROUTINE uint64_t v8_interpreted_position(uint64_t walk)
{
	struct script_work *s = script_of(walk);
	const struct unwind_state *state = unwind_state_of(walk);
	const struct v8_walk *at = &s->at.v8;
	uint64_t first = s->runtime.v8.bytecode_start - HEAP_OBJECT_TAG;

	if (state->values[SLOT_FP] - state->values[SLOT_SP] < OFFSET_DEPTH ||
	    (uint32_t)at->slots.bytecode_offset ||
	    v8_open(walk, at->slots.bytecode) != s->runtime.v8.bytecode_type)
		return (uint64_t)V8_NO_POSITION;
	if (state->is_innermost && state->values[SLOT_R12] == at->slots.bytecode &&
	    state->values[SLOT_R9] - first < (uint64_t)smi_value(member(s, ARRAY_LENGTH)))
		return state->values[SLOT_R9] - first;
	return smi_value(at->slots.bytecode_offset) - first;
}

UNWIND_INLINE void record_native_frame(uint64_t walk, struct unwind_state *state)
{
	unwind_record(walk, state->values[SLOT_PC] - state->mapping.start + state->mapping.offset,
		      state->is_return);
	state->count++;
}

/* Takes the compiled code at an address. Returns whether it is that of the frame's function. */
UNWIND_INLINE bool take_compiled(uint64_t walk, struct v8_walk *at, uint64_t address,
				 uint64_t depth)
{
	uint64_t function = at->shared;

	at->kind = v8_find_code(walk, address);
	at->shared = at->kind >= V8_OPTIMIZED ? v8_optimized_function(walk) : 0;
	if (at->kind == V8_BASELINE && depth >= BYTECODE_DEPTH && at->data == at->slots.bytecode)
		at->shared = function;
	return function && at->shared == function;
}

/* Code that is no JavaScript, as of a regular expression, stays a native frame. */
UNWIND_INLINE void open_generated(uint64_t walk, struct v8_walk *at, uint64_t depth)
{
	struct unwind_state *state = unwind_state_of(walk);
	uint64_t pc = state->values[SLOT_PC], function = at->shared;
	bool is_own = take_compiled(walk, at, pc - state->is_return, depth);

	if (at->kind == V8_FUNCTION)
		record_native_frame(walk, state);
	if (state->is_return) {
		/* The collector may have moved the function, and not yet told the frame. */
		if (function && at->kind < V8_OPTIMIZED)
			at->shared = function;
		if (at->kind == V8_FUNCTION)
			at->position = V8_NO_POSITION;
	} else if (at->kind == V8_FUNCTION) {
		at->is_frameless = function;
	} else {
		at->is_frameless =
			depth >= FUNCTION_DEPTH && (!is_own || v8_is_outside_frame(walk, pc));
	}
}

/* The frame is a stub's, an interpreted or built-in function's, or that of the code that called. */
UNWIND_INLINE void open_built_in(uint64_t walk, struct v8_walk *at, uint64_t depth)
{
	struct unwind_state *state = unwind_state_of(walk);
	uint64_t function = at->shared;
	int64_t position = function ? (int64_t)v8_interpreted_position(walk) : V8_NO_POSITION;
	bool is_interpreter = state->by_frame_pointer && position != V8_NO_POSITION;

	if (!at->lacks_pc && !is_interpreter)
		record_native_frame(walk, state);

	uint64_t pc = function && !is_interpreter ? v8_find_return(walk) : 0;

	if (pc && take_compiled(walk, at, pc - 1, depth))
		return;
	at->kind = V8_FUNCTION;
	at->shared = function;
	at->position = position;
}

/* False if there is no frame where the frame pointer points. */
UNWIND_INLINE bool v8_open_frame(uint64_t walk, struct v8_walk *at)
{
	const struct unwind_state *state = unwind_state_of(walk);
	uint64_t fp = state->values[SLOT_FP], depth = fp - state->values[SLOT_SP];

	if (depth >= LARGEST_V8_FRAME || fp % WORD ||
	    !script_read(walk, &at->slots, sizeof(at->slots), fp - OFFSET_DEPTH))
		return false;

	/* In place of a context, any other frame has a small number that tells its type. */
	bool is_javascript = depth >= FUNCTION_DEPTH && is_pointer(at->slots.context);

	at->shared = is_javascript ? v8_shared_of(walk, at->slots.function) : 0;
	at->is_frameless = at->inlined_sent = at->compilation = 0;
	if (at->lacks_pc || !is_generated_code(&state->mapping))
		open_built_in(walk, at, depth);
	else
		open_generated(walk, at, depth);
	return true;
}

WALK_ROUTINE uint64_t v8_step(uint64_t walk)
{
	struct script_work *s = script_of(walk);
	struct unwind_state *state = unwind_state_of(walk);
	struct v8_walk *at = &s->at.v8;

	if (!at->is_open) {
		at->is_open = v8_open_frame(walk, at);
		return at->is_open ? UNWIND_GOING : STEP_NATIVE;
	}
	if (at->shared) {
		uint64_t key = v8_code_key(walk, s);

		if (s->code.key)
			return UNWIND_GOING;
		if (!script_add_generated(walk, key, at->position))
			return UNWIND_FRAME_LIMIT;
	}
	at->is_open = false;
	at->lacks_pc = at->is_frameless;
	if (at->is_frameless)
		return UNWIND_GOING;
	script_return_to(state, at->slots.caller_pc, state->values[SLOT_FP] + 2 * WORD,
			 at->slots.caller_fp);
	state->by_frame_pointer = true;
	return UNWIND_GOING;
}
