/*
 * The processor's branch records. They go on being overwritten while the kernel handles a fault, so
 * a program at the earliest hook holds a copy for branches() to find later.
 */
#include "bpf/branch.h"

HELPER(158, void *, get_current_task_btf, void);
HELPER(175, uint64_t, task_pt_regs, void *task);
HELPER(176, long, get_branch_snapshot, void *records, uint32_t size, uint64_t flags);

struct page_fault_arguments {
	uint64_t address, registers;
};

struct signal_arguments {
	uint64_t number, information, task;
};

/* In the kernel, each branch before the snapshot costs one record. Gives a size or an error. */
INLINE long snapshot(const struct hardware_snapshot **taken)
{
	struct hardware_snapshot *own = (struct hardware_snapshot *)MAP_DATA(branch_snapshots) +
					(get_smp_processor_id() & LINKED(cpu_mask));

	*taken = own;
	return get_branch_snapshot(own, sizeof(*own), 0);
}

INLINE void fill_ring(const struct hardware_snapshot *taken, long size, bool is_held, uint64_t pc)
{
	struct branch_ring *ring = find_or_make_ring();

	if (!ring)
		return;
	ring->is_held = is_held;
	ring->held_pc = pc;
	ring->total = size > 0 ? (uint64_t)size / sizeof(struct hardware_record) : 0;
#pragma nounroll
	for (uint64_t age = 0; age < HARDWARE_RECORDS && age < ONCE(ring->total); age++) {
		const struct hardware_record *record = &taken->records[age];

		*branch_at(ring, ring->total - 1 - age) =
			(struct branch){ record->from, record->to, record->detail, 0 };
		PIN(age);
	}
}

PER_CALL uint64_t branch_on_page_fault(const struct page_fault_arguments *arguments)
{
	const struct hardware_snapshot *taken;
	long size = snapshot(&taken);

	fill_ring(taken, size, true, word_at(arguments->registers + branch_setup()->pc));
	return 0;
}

/* A program's records stand still in the kernel, but may not outlast a switch of threads. */
PER_CALL uint64_t branch_on_signal(const struct signal_arguments *arguments)
{
	uint64_t task = get_current_task();

	if (arguments->task != task || process_number(task) != branch_setup()->target)
		return 0;

	const struct hardware_snapshot *taken;
	long size = snapshot(&taken);
	uint64_t registers = task_pt_regs(get_current_task_btf());

	fill_ring(taken, size, true, word_at(word_at((uint64_t)&registers) + branch_setup()->pc));
	return 0;
}

/* Puts the present records into the ring, unless it holds those of this fault. */
ROUTINE uint64_t branch_take_snapshot(uint64_t at_fault, uint64_t pc)
{
	const struct hardware_snapshot *taken;
	long size = snapshot(&taken);
	struct branch_ring *ring = find_ring();

	if (at_fault && ring && ring->is_held && ring->held_pc == pc)
		ring->is_held = false;
	else
		fill_ring(taken, size, false, 0);
	return 0;
}
