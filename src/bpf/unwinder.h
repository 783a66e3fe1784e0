/* The kernel's side of unwind/unwinder.h, and the ways in which a walk ends. */
#pragma once

#include "bpf/ustack.h"
#include "unwind/unwinder.h"

enum {
	MAPPING_BATCHES = 64
};

/* False for a thread that has no user side. */
uint64_t ustack_begin(uint64_t work, uint64_t capacity, uint64_t limit, uint64_t form);

/* Copies the stack from an address on, but not into the next page, which may be absent. */
uint64_t ustack_read(uint64_t work, uint64_t address);

uint64_t ustack_apply(uint64_t work, uint64_t rule);
uint64_t ustack_step(uint64_t work);

UNWIND_INLINE struct unwind_state *unwind_state_of(uint64_t walk)
{
	return &work_at(walk)->trace.state;
}

UNWIND_INLINE const void *unwind_table_bytes(uint64_t position)
{
	return table_bytes(position);
}

UNWIND_INLINE uint8_t *unwind_row_hints(uint64_t walk)
{
	return work_at(walk)->row_hints;
}

/* A read costs the same for a few frames as for one word. Only x86 has 32-bit programs here. */
UNWIND_INLINE uint32_t unwind_load(uint64_t walk, uint64_t slot)
{
	struct ustack_work *w = work_at(walk);
	uint64_t *value = &w->trace.state.values[slot];

	if (*value - w->window_start >= w->window_reach && !ustack_read(walk, *value))
		return UNWIND_UNREADABLE;
	*value = unwind_wrap(&w->trace.state,
			     *(uint64_t *)&w->window[(*value - w->window_start) % WINDOW_SIZE]);
	return UNWIND_GOING;
}

/* Frames alternate between a program and its libraries, so the previous mapping is cached. */
UNWIND_INLINE bool unwind_locate(uint64_t walk, uint64_t address)
{
	struct ustack_work *w = work_at(walk);

	if (address - w->previous.start < w->previous.end - w->previous.start) {
		w->found = w->previous;
	} else {
		bool is_mapped = look_up(walk, address);

		/* The first try can miss while another thread changes the tree. */
		if (!is_mapped) {
			w->tree = tree_of(w->mm);
			is_mapped = look_up(walk, address);
		}
		if (!is_mapped || !(w->flags & VM_EXEC))
			return false;
	}
	w->previous = w->trace.state.mapping;
	w->trace.state.mapping = w->found;
	return true;
}

UNWIND_INLINE uint32_t unwind_call_apply(uint64_t walk, uint64_t rule)
{
	return ustack_apply(walk, rule);
}

INLINE void add_frame(uint64_t work, uint64_t key, uint64_t offset)
{
	struct ustack_work *w = work_at(work);

	if (w->trace.state.count < w->capacity)
		*(struct raw_frame *)at(work + USTACK_WORK_SIZE(w->trace.state.count)) =
			(struct raw_frame){ key, offset };
	w->hash = hash_mix(hash_mix(w->hash, key), offset);
}

UNWIND_INLINE void unwind_record(uint64_t walk, uint64_t offset, bool is_return)
{
	add_frame(walk, unwind_state_of(walk)->mapping.file, offset | (uint64_t)is_return << 63);
}

INLINE uint64_t finished_hash(const struct ustack_work *w, uint64_t end)
{
	return hash_mix(w->hash, end) | HASH_BIT;
}

INLINE uint64_t send_finished(uint64_t work, uint64_t end)
{
	struct ustack_work *w = work_at(work);
	uint64_t hash = finished_hash(w, end);

	w->trace.head = (struct message){ MESSAGE_TRACE, hash };
	w->trace.end = end;
	if (!ustack_send_trace(work, ring_wakeup()))
		return TRACE_LOST;
	ONCE(*sent_slot(hash)) = hash;
	return hash;
}

/* Returns the walk's serial number, or 0. The mapping that it stopped in was the last one found. */
INLINE uint64_t defer(uint64_t work)
{
	const struct unwind_setup *setup = &unwind_memory()->setup;
	struct ustack_work *w = work_at(work);

	/* The last quarter of the ring is kept for finished stacks, which are far smaller. */
	if (ring_used() > setup->ring_size - setup->ring_size / 4)
		return 0;
	ustack_name_process(work);
	if (!ustack_announce(work))
		return 0;

	/* The frame pointers may still be saved below the part of the stack that is sent. */
	unwind_fetch(work, &w->trace.state, SLOT_FP);
	unwind_fetch(work, &w->trace.state, SLOT_SECOND_FP);
	w->trace.head = (struct message){ MESSAGE_DEFERRED, next_serial() };
	w->trace.has_all_mappings = false;
	ustack_send_stack(work);
	w->cursor = 0;
#pragma nounroll
	for (int i = 0; i < MAPPING_BATCHES; i++) {
		if (!ustack_send_mappings(work))
			break;
	}
	return ustack_send_trace(work, FORCE_WAKEUP) ? w->trace.head.id : 0;
}

/* Whether the thread was preempted for so long that a table may have been freed under it. */
INLINE bool is_outdated(uint64_t work)
{
	return ONCE(unwind_memory()->epoch) - work_at(work)->epoch > 1;
}
