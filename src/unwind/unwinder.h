/*
 * One step of the unwinder. This text is compiled twice: into BPF, where it reads the live stack,
 * and into Dowse, where it finishes the stacks that the kernel had no table for.
 *
 * BPF cannot pass pointers freely, so a `walk` and a position in a table are numbers that mean what
 * the includer likes. It defines the functions that are declared first.
 *
 * A frame is recorded only once its pc is found in executable memory, and a walk that cannot be
 * sure of the next frame stops and says why.
 */
#pragma once

#include "abi/unwind_table.h"

/* Few buckets have this many rows. */
enum {
	USUAL_ROWS = 8
};

UNWIND_INLINE struct unwind_state *unwind_state_of(uint64_t walk);
UNWIND_INLINE const void *unwind_table_bytes(uint64_t position);

/* UNWIND_ROW_HINTS bytes that may hold anything, but had best last from one walk to the next. */
UNWIND_INLINE uint8_t *unwind_row_hints(uint64_t walk);

/* Replaces the address in a slot with what is there. Returns UNWIND_GOING, or why it cannot. */
UNWIND_INLINE uint32_t unwind_load(uint64_t walk, uint64_t slot);

/* Makes the state's `mapping` the executable one that holds the address. */
UNWIND_INLINE bool unwind_locate(uint64_t walk, uint64_t address);

/* Stores frame number `count`, which is in the state's `mapping`. */
UNWIND_INLINE void unwind_record(uint64_t walk, uint64_t offset, bool is_return);

/* Calls unwind_apply(), in a way that the BPF verifier checks only once. */
UNWIND_INLINE uint32_t unwind_call_apply(uint64_t walk, uint64_t rule);

UNWIND_INLINE uint32_t unwind_word_at(uint64_t position)
{
	return *(const uint32_t *)unwind_table_bytes(position);
}

/*
 * Some steps of a binary search for the last row that starts at or below `wanted`. Masks stand in
 * for branches, each of which would double the verifier's work.
 */
UNWIND_INLINE uint64_t unwind_narrow(uint64_t row, uint64_t last, uint64_t wanted, uint64_t longest,
				     uint64_t shortest)
{
	for (uint64_t step = 4 * longest; step >= 4 * shortest; step /= 2) {
		int64_t past_end = (int64_t)(last - row - step) >> 63;

		__asm__("" : "+r"(past_end));

		uint64_t next = row + (step & ~past_end);
		int64_t too_far =
			(int64_t)(wanted - (unwind_word_at(next) >> UNWIND_RULE_BITS)) >> 63;

		__asm__("" : "+r"(too_far));
		row += (next - row) & ~too_far;
	}
	return row;
}

/* Whether `row` is what a search from `first` to `last` would find. */
UNWIND_INLINE bool unwind_row_holds(uint64_t row, uint64_t first, uint64_t last, uint64_t wanted)
{
	return row <= last && (row == first || unwind_word_at(row) >> UNWIND_RULE_BITS <= wanted) &&
	       (row == last || unwind_word_at(row + 4) >> UNWIND_RULE_BITS > wanted);
}

/*
 * The position of the rule for a file offset, or 0. Stacks repeat, and each step of a search must
 * wait for the one before, so the row that `hint` names is tried first.
 */
UNWIND_INLINE uint64_t unwind_search(uint64_t position, uint64_t offset, uint8_t *hint)
{
	const struct unwind_table *table = unwind_table_bytes(position);
	uint64_t bucket = (offset - table->first_offset) >> UNWIND_BUCKET_BITS;

	if (bucket >= table->bucket_count)
		return 0;

	const uint32_t *index = unwind_table_bytes(position + sizeof(*table) + 4 * bucket);
	uint64_t first = position + table->rows_at + 4 * (uint64_t)index[0] - 4;
	uint64_t last = position + table->rows_at + 4 * (uint64_t)index[1] - 4;
	uint64_t row = first + 4 * (uint64_t)*hint, wanted = (uint8_t)offset;

	if (!unwind_row_holds(row, first, last, wanted)) {
		row = first;
		if (last - first >= 4 * (uint64_t)USUAL_ROWS)
			row = unwind_narrow(row, last, wanted, 1 << UNWIND_BUCKET_BITS, USUAL_ROWS);
		row = unwind_narrow(row, last, wanted, USUAL_ROWS / 2, 1);
		*hint = (row - first) / 4;
	}

	uint64_t rule = unwind_word_at(row) & ((1 << UNWIND_RULE_BITS) - 1);

	return position + table->rules_at + rule * sizeof(struct unwind_rule);
}

UNWIND_INLINE uint64_t unwind_wrap(const struct unwind_state *state, uint64_t value)
{
	unsigned unused_bits = (64 - 8 * state->word_size) & 63;

	return value << unused_bits >> unused_bits;
}

/* Makes a slot's value known. */
UNWIND_INLINE uint32_t unwind_fetch(uint64_t walk, struct unwind_state *state, uint64_t slot)
{
	if (slot >= SLOT_SAVED)
		return state->is_innermost ? UNWIND_GOING : UNWIND_UNSUPPORTED;
	if (state->status[slot] != SLOT_IS_IN_MEMORY)
		return state->status[slot] == SLOT_IS_KNOWN ? UNWIND_GOING : UNWIND_UNSUPPORTED;

	uint32_t end = unwind_load(walk, slot);

	state->status[slot] = end ? SLOT_IS_LOST : SLOT_IS_KNOWN;
	return end;
}

UNWIND_INLINE void unwind_follow(uint64_t walk, struct unwind_state *state, unsigned slot,
				 const struct unwind_source *source)
{
	uint64_t from = source->slot % UNWIND_SLOTS;

	if (from == slot && !source->is_in_memory && !source->offset) {
		state->next_values[slot] = state->values[slot];
		state->next_status[slot] = state->status[slot];
	} else if (unwind_fetch(walk, state, from)) {
		state->next_status[slot] = SLOT_IS_LOST;
	} else {
		state->next_values[slot] = unwind_wrap(state, state->values[from] + source->offset);
		state->next_status[slot] = SLOT_IS_KNOWN + source->is_in_memory;
	}
}

/* Moves the state to the caller's frame by a rule of a table. */
UNWIND_INLINE uint32_t unwind_by_rule(uint64_t walk, uint64_t position)
{
	struct unwind_state *state = unwind_state_of(walk);
	const struct unwind_rule *rule = unwind_table_bytes(position);
	uint64_t base = rule->cfa.slot % UNWIND_SLOTS;
	uint32_t end = unwind_fetch(walk, state, base);

	if (end)
		return end;
	state->values[SLOT_CFA] = unwind_wrap(state, state->values[base] + rule->cfa.offset);
	end = rule->cfa.is_in_memory ? unwind_load(walk, SLOT_CFA) : UNWIND_GOING;
	if (end)
		return end;
	state->values[SLOT_CFA] += rule->cfa_addend;
	state->status[SLOT_CFA] = SLOT_IS_KNOWN;
	for (unsigned slot = 0; slot < FOLLOWED_SLOTS; slot++)
		unwind_follow(walk, state, slot, &rule->caller[slot]);
	for (unsigned slot = 0; slot < FOLLOWED_SLOTS; slot++) {
		state->values[slot] = state->next_values[slot];
		state->status[slot] = state->next_status[slot];
	}
	state->is_return = rule->kind != RULE_SIGNAL;
	state->by_frame_pointer = false;
	return unwind_fetch(walk, state, SLOT_PC) ?: unwind_fetch(walk, state, SLOT_SP);
}

/* What unwind_by_rule() would do for a RULE_PLAIN, in a fraction of the time. */
UNWIND_INLINE uint32_t unwind_by_plain_rule(uint64_t walk, struct unwind_state *state,
					    const struct unwind_rule *rule)
{
	uint64_t cfa = state->values[SLOT_SP] + rule->cfa.offset;

	for (unsigned slot = SLOT_FP; slot < FOLLOWED_SLOTS; slot++) {
		if (rule->caller[slot].is_in_memory) {
			state->values[slot] = cfa + rule->caller[slot].offset;
			state->status[slot] = SLOT_IS_IN_MEMORY;
		}
	}
	state->values[SLOT_SP] = cfa;
	state->values[SLOT_PC] = cfa + rule->caller[SLOT_PC].offset;
	state->is_return = true;
	state->by_frame_pointer = false;
	return unwind_load(walk, SLOT_PC);
}

/* The frame pointer may hold anything, so it must be aligned and not far above the sp. */
UNWIND_INLINE uint32_t unwind_by_frame_pointer(uint64_t walk, struct unwind_state *state)
{
	if (state->chain == CHAIN_NONE || unwind_fetch(walk, state, SLOT_FP))
		return UNWIND_NO_TABLE;

	uint64_t frame = state->values[SLOT_FP], word = state->word_size;

	if (!frame && state->by_frame_pointer)
		return UNWIND_COMPLETE;
	if (frame - state->values[SLOT_SP] >= 16 << 20 || frame & (word - 1))
		return UNWIND_NO_TABLE;
	state->values[SLOT_PC] = frame + word;
	state->values[SLOT_SP] = frame + 2 * word;
	state->status[SLOT_FP] = SLOT_IS_IN_MEMORY;
	state->status[SLOT_SECOND_FP] = SLOT_IS_LOST;
	state->is_return = state->by_frame_pointer = true;
	return unwind_load(walk, SLOT_PC);
}

/* With no rule, unwinds by the frame pointer. */
UNWIND_INLINE uint32_t unwind_apply(uint64_t walk, uint64_t rule)
{
	return rule ? unwind_by_rule(walk, rule)
		    : unwind_by_frame_pointer(walk, unwind_state_of(walk));
}

/* Finds the current frame's mapping. Returns why the walk ends here, if it does. */
UNWIND_INLINE uint32_t unwind_enter(uint64_t walk, struct unwind_state *state)
{
	const struct unwind_mapping *mapping = &state->mapping;

	state->values[SLOT_PC] &= state->pc_mask;

	/* A call that never returns may be the last instruction of its function. */
	uint64_t address = state->values[SLOT_PC] - state->is_return;

	if (!state->values[SLOT_PC] && state->is_return && !state->by_frame_pointer)
		return UNWIND_COMPLETE;
	if (address - mapping->start >= mapping->end - mapping->start &&
	    !unwind_locate(walk, address))
		return state->by_frame_pointer ? UNWIND_NO_TABLE : UNWIND_NOT_CODE;
	if (state->count >= state->limit)
		return UNWIND_FRAME_LIMIT;
	return mapping->table == TABLE_NOT_LOADED ? UNWIND_NOT_LOADED : UNWIND_GOING;
}

/* Records the current frame and moves to its caller. UNWIND_NOT_LOADED changes nothing. */
UNWIND_INLINE uint32_t unwind_step(uint64_t walk)
{
	struct unwind_state *state = unwind_state_of(walk);
	const struct unwind_mapping *mapping = &state->mapping;
	uint32_t end = unwind_enter(walk, state);

	if (end)
		return end;

	uint64_t offset =
		state->values[SLOT_PC] - state->is_return - mapping->start + mapping->offset;
	uint8_t *hint = &unwind_row_hints(walk)[offset % UNWIND_ROW_HINTS];
	uint64_t rule =
		mapping->table == TABLE_ABSENT ? 0 : unwind_search(mapping->table, offset, hint);
	uint32_t kind = rule ? unwind_word_at(rule) : RULE_FRAME_POINTER;

	/* No call precedes the trampoline that a signal handler returns to. */
	unwind_record(walk, offset + state->is_return, state->is_return && kind != RULE_SIGNAL);
	state->count++;
	if (kind >= RULE_CALL && state->by_frame_pointer && state->chain == CHAIN_LOOSE)
		kind = RULE_FRAME_POINTER;
	if (kind == RULE_PLAIN)
		end = unwind_by_plain_rule(walk, state, unwind_table_bytes(rule));
	else if (kind >= RULE_CALL || kind == RULE_FRAME_POINTER)
		end = unwind_call_apply(walk, kind == RULE_FRAME_POINTER ? 0 : rule);
	else if (kind == RULE_OUTERMOST)
		end = UNWIND_COMPLETE;
	else
		end = kind == RULE_NONE ? UNWIND_NO_TABLE : UNWIND_UNSUPPORTED;
	state->is_innermost = false;
	return end;
}
