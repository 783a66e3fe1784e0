/*
 * Shared by the files of the in-kernel unwinder. `work` is the place of a ustack_work.
 * BPF allows eight nested calls, and these routines keep to four: the script has the rest.
 */
#pragma once

#include "abi/ustack.h"
#include "bpf/direct_load.h"
#include "bpf/vma.h"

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

/* The last eighth of the ring is kept for finished stacks. */
INLINE bool ring_is_crowded(void)
{
	uint64_t size = unwind_memory()->setup.ring_size;

	return ring_used() > size - size / 8;
}

/* The engine reads the ring when it meets a value that it does not know, so it is seldom woken. */
INLINE uint64_t ring_wakeup(void)
{
	return ring_used() > unwind_memory()->setup.ring_size / 16 ? FORCE_WAKEUP : NO_WAKEUP;
}

INLINE void *reserve_message(enum message_kind kind, uint64_t id, uint64_t size)
{
	struct message *head = ringbuf_reserve(MAP(unwind_messages), size, 0);

	if (head) {
		head->kind = kind;
		head->id = id;
	}
	return head;
}

INLINE const void *table_bytes(uint64_t position)
{
	return MAP_DATA(unwind_tables) + (position & LINKED(unwind_mask));
}

/* Describes the mapping at `cursor` if it holds code, and moves on; to 0 at the end of memory. */
uint64_t ustack_next_mapping(uint64_t work);

/* The VMA that holds an address, or 0. Sets `range_end` to the end of it, or of the hole. */
uint64_t ustack_find_vma(uint64_t work, uint64_t address);

/* Fills in `vma`, `file`, `flags`, `found` and most of `source`, if the VMA holds the address. */
uint64_t ustack_describe(uint64_t work, uint64_t vma, uint64_t address);

/* Fills in the current process's identity in `source`. */
uint64_t ustack_name_process(uint64_t work);

/* Announces the last described mapping to the engine if new. Call ustack_name_process() first. */
uint64_t ustack_announce(uint64_t work);

/* Each sends part of what the engine needs to finish a walk. The second says whether to go on. */
uint64_t ustack_send_stack(uint64_t work);
uint64_t ustack_send_mappings(uint64_t work);

/* Sends the trace message and its frames. */
uint64_t ustack_send_trace(uint64_t work, uint64_t flags);

INLINE uint64_t tree_of(uint64_t mm)
{
	return load_word(mm + FIELD(mm_struct, mm_mt) + FIELD(maple_tree, ma_root));
}

INLINE bool look_up(uint64_t work, uint64_t address)
{
	return ustack_describe(work, ustack_find_vma(work, address), address);
}

INLINE bool is_announced(uint64_t key)
{
	return ONCE(*sent_slot(key)) == key;
}

INLINE uint64_t next_serial(void)
{
	return __sync_fetch_and_add(&unwind_memory()->serial, 1);
}

INLINE uint64_t process_start_time(void)
{
	uint64_t leader = word_at(get_current_task() + FIELD(task_struct, group_leader));

	return word_at(leader + FIELD(task_struct, start_boottime));
}

/* A later process may get the same pid, and even the same mm. */
INLINE uint64_t process_key(const struct ustack_work *w)
{
	uint64_t hash = hash_mix(hash_mix(unwind_memory()->setup.seed, w->mm),
				 get_current_pid_tgid() >> 32);

	return hash_mix(hash, process_start_time()) | HASH_BIT;
}
