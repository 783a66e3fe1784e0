/* Shared by the three files of the branch recorders. */
#pragma once

#include "abi/branch.h"
#include "bpf/task.h"

INLINE const struct branch_setup *branch_setup(void)
{
	return (const struct branch_setup *)MAP_DATA(branch_setup);
}

INLINE uint64_t ring_owner(uint64_t task)
{
	return word_at(task + FIELD(task_struct, start_time)) +
	       word_at(task + FIELD(task_struct, self_exec_id));
}

/* The current thread's, or NULL. */
INLINE struct branch_ring *find_ring(void)
{
	uint64_t task = get_current_task(), owner = ring_owner(task);
	struct branch_ring *ring = map_lookup(MAP(branch_rings), &task);

	return ring && ring->owner == owner ? ring : NULL;
}

INLINE struct branch_ring *find_or_make_ring(void)
{
	struct branch_ring *ring = find_ring();

	if (ring)
		return ring;

	uint64_t task = get_current_task();

	map_delete(MAP(branch_rings), &task);
	map_update(MAP(branch_rings), &task, MAP_DATA(blank_ring), UPDATE_IF_ABSENT);
	ring = map_lookup(MAP(branch_rings), &task);
	if (ring)
		ring->owner = ring_owner(task);
	else
		count_drop(DROP_BRANCH);
	return ring;
}

INLINE struct branch *branch_at(struct branch_ring *ring, uint64_t position)
{
	return &ring->branches[position & LINKED(branch_mask)];
}
