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

struct snapshot_reader {
	const struct hardware_snapshot *snapshot;
	uint64_t serial, count;
};

INLINE uint64_t count_valid(long size)
{
	const struct lbr_addresses *lbr = &branch_setup()->lbr;
	uint64_t cpu = word_at(lbr->cpu_offsets + get_smp_processor_id() * sizeof(uint64_t));

	return valid_hardware_records(size, word_at(cpu + lbr->count), int_at(cpu + lbr->users),
				      int_at(cpu + lbr->pebs_users));
}

/* In the kernel, each branch before the snapshot costs one record. */
INLINE struct snapshot_reader read_records(void)
{
	struct hardware_snapshot *own = (struct hardware_snapshot *)MAP_DATA(branch_snapshots) +
					(get_smp_processor_id() & LINKED(cpu_mask));
	uint64_t serial = __sync_add_and_fetch(&own->serial, 1);
	long size = get_branch_snapshot(own->records, sizeof(own->records), 0);

	return (struct snapshot_reader){ own, serial, count_valid(size) };
}

INLINE void fill_ring(const struct snapshot_reader *reader, bool is_held, uint64_t pc)
{
	struct branch_ring *ring = find_or_make_ring();

	if (!ring)
		return;
	ring->is_held = is_held;
	ring->held_pc = pc;
	ring->total = reader->count;
#pragma nounroll
	for (uint64_t age = 0; age < HARDWARE_RECORDS && age < ONCE(ring->total); age++) {
		const struct hardware_record *record = &reader->snapshot->records[age];

		*branch_at(ring, ring->total - 1 - age) =
			(struct branch){ record->from, record->to, record->detail, 0 };
		PIN(age);
	}
	if (ONCE(reader->snapshot->serial) != reader->serial)
		ring->total = 0;
}

PER_CALL uint64_t branch_on_page_fault(const struct page_fault_arguments *arguments)
{
	struct snapshot_reader reader = read_records();

	fill_ring(&reader, true, word_at(arguments->registers + branch_setup()->pc));
	return 0;
}

/* User-mode branch records are frozen in the kernel, but a context switch may lose them. */
PER_CALL uint64_t branch_on_signal(const struct signal_arguments *arguments)
{
	uint64_t task = get_current_task();

	if (arguments->task != task || process_number(task) != branch_setup()->target)
		return 0;

	struct snapshot_reader reader = read_records();
	uint64_t registers = task_pt_regs(get_current_task_btf());

	fill_ring(&reader, true, word_at(word_at((uint64_t)&registers) + branch_setup()->pc));
	return 0;
}

/* Puts the present records into the ring, unless it holds those of this fault. */
ROUTINE uint64_t branch_take_snapshot(uint64_t at_fault, uint64_t pc)
{
	struct snapshot_reader reader = read_records();
	struct branch_ring *ring = find_ring();

	if (at_fault && ring && ring->is_held && ring->held_pc == pc)
		ring->is_held = false;
	else
		fill_ring(&reader, false, 0);
	return 0;
}
