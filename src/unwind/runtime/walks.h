/* Gives each step of a mixed stack to the walk that can take it. walk.h says how to include this.
 */
#pragma once

#include "unwind/runtime/cpython_walk.h"
#include "unwind/runtime/hotspot_walk.h"
#include "unwind/runtime/perl_walk.h"
#include "unwind/runtime/v8_walk.h"

enum {
	/* The walk has come to generated code, and the includer must now find its runtime, if any.
	 */
	STEP_FIND_RUNTIME = STEP_NATIVE + 1,
	STEP_GENERATED,
};

/* Takes the runtime from a mapping's table, if it has one. */
WALK_ROUTINE uint64_t script_take_runtime(uint64_t walk, const struct unwind_mapping *mapping)
{
	struct script_work *s = script_of(walk);

	if (!mapping || mapping->table <= TABLE_ABSENT)
		return false;

	const struct unwind_table *table = unwind_table_bytes(mapping->table);

	if (!table->runtime_at)
		return false;
	s->runtime = *(const struct runtime_description *)unwind_table_bytes(mapping->table +
									     table->runtime_at);
	s->message.load_bias = mapping->start - mapping->offset - s->runtime.code_delta;
	s->message.runtime = mapping->file;
	__builtin_memset(&s->at, 0, sizeof(s->at));
	return true;
}

/* V8's built-ins are the part of its file that has no call-frame information. */
UNWIND_INLINE bool is_built_in(const struct script_work *s, const struct unwind_state *state)
{
	const struct unwind_mapping *mapping = &state->mapping;

	if (s->runtime.kind != RUNTIME_V8 || mapping->file != s->message.runtime)
		return false;

	const struct unwind_table *table = unwind_table_bytes(mapping->table);

	return state->values[SLOT_PC] - mapping->start + mapping->offset - table->bare_offset <
	       table->bare_size;
}

/* Finds the next frame's mapping. Returns who steps it, or an enum unwind_end. */
WALK_ROUTINE uint64_t script_choose_step(uint64_t walk)
{
	struct script_work *s = script_of(walk);
	struct unwind_state *state = unwind_state_of(walk);
	uint32_t end = unwind_enter(walk, state);
	bool is_generated = is_generated_code(&state->mapping);

	if ((!end || end == UNWIND_NOT_LOADED) && is_generated && !s->has_met_generated_code) {
		s->has_met_generated_code = true;
		return STEP_FIND_RUNTIME;
	}
	if (end)
		return end;
	if (!s->runtime.kind)
		script_take_runtime(walk, &state->mapping);
	if (s->runtime.kind < RUNTIME_HOTSPOT || !(is_generated || is_built_in(s, state)))
		return STEP_NATIVE;
	if (unwind_fetch(walk, state, SLOT_FP))
		state->values[SLOT_FP] = 0;
	return STEP_GENERATED;
}

/* Returns STEP_NATIVE, STEP_FIND_RUNTIME, or an enum unwind_end. */
UNWIND_INLINE uint64_t script_step_generated(uint64_t walk)
{
	uint64_t step = script_choose_step(walk);

	if (step != STEP_GENERATED)
		return step;
	return script_of(walk)->runtime.kind == RUNTIME_V8 ? v8_step(walk) : hotspot_step(walk);
}

/* For after the native walk. Returns an enum script_end. */
UNWIND_INLINE uint64_t script_step_chain(uint64_t walk)
{
	switch (script_of(walk)->runtime.kind) {
	case RUNTIME_CPYTHON:
		return cpython_step(walk);
	case RUNTIME_PERL:
		return perl_step(walk);
	case RUNTIME_UNSUPPORTED:
		return SCRIPT_UNSUPPORTED;
	default:
		return SCRIPT_COMPLETE;
	}
}
