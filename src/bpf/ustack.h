/* Shared by the three files of the in-kernel unwinder. `work` is the place of a ustack_work. */
#pragma once

#include "bpf/runtime.h"
#include "bpf/ustack_abi.h"

HELPER(131, void *, ringbuf_reserve, void *map, uint64_t size, uint64_t flags);
HELPER(132, void, ringbuf_submit, void *data, uint64_t flags);
HELPER(133, void, ringbuf_discard, void *data, uint64_t flags);
HELPER(134, uint64_t, ringbuf_query, void *map, uint64_t flags);
HELPER(158, void *, get_current_task_btf, void);
HELPER(175, uint64_t, task_pt_regs, void *task);

enum {
	NO_WAKEUP = 1,
	FORCE_WAKEUP = 2,
};

enum {
	VM_EXEC = 4,
	VM_SHARED = 8,
};

INLINE struct unwind_memory *unwind_memory(void)
{
	return (struct unwind_memory *)MAP_DATA(unwind_tables);
}

INLINE struct ustack_work *work_at(uint64_t work)
{
	return at(work);
}

INLINE uint64_t *sent_slot(uint64_t hash)
{
	return &unwind_memory()->sent[hash % SENT_SLOTS];
}

INLINE uint64_t ring_used(void)
{
	return ringbuf_query(MAP(unwind_messages), 0);
}

/* An unreadable one comes back as 0. */
INLINE uint64_t kernel_word(uint64_t address)
{
	uint64_t word;

	probe_read_kernel(&word, sizeof(word), address);
	return word;
}

INLINE uint32_t kernel_int(uint64_t address)
{
	uint32_t number;

	probe_read_kernel(&number, sizeof(number), address);
	return number;
}

/* The VMA that holds an address, or 0. Sets `range_end` to the end of it, or of the hole. */
uint64_t ustack_find_vma(uint64_t work, uint64_t address);

/* Fills in `vma`, `file`, `flags`, `found` and most of `source`. False if nothing is mapped there.
 */
uint64_t ustack_describe(uint64_t work, uint64_t address);

/* Makes sure that the engine knows the key of what was described last. */
uint64_t ustack_announce(uint64_t work);

/* Sends what the engine needs to finish the walk. Returns its serial number, or 0. */
uint64_t ustack_defer(uint64_t work);

/* Sends the trace message and its frames. */
uint64_t ustack_send_trace(uint64_t work, uint64_t flags);
