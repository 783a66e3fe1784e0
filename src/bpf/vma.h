/*
 * Reading the current process's tree of VMAs. No lock is taken, so what is found is checked.
 *
 * The tree is a maple tree, as it has been since Linux 6.1. A node is 256 bytes: its parent, the
 * last address of each child, and the children. A pointer to one has its type in bits 3 to 6.
 */
#pragma once

#include "bpf/task.h"

enum {
	NODE_SIZE = 256,
	MAPLE_LEAF = 1,
	MAPLE_WITH_GAPS = 3,
	PIVOTS = 15,
	PIVOTS_WITH_GAPS = 9,
	DEEPEST_TREE = 8,
};

enum {
	VM_READ = 1,
	VM_EXEC = 4,
	VM_SHARED = 8,
};

struct vma_search {
	uint64_t address;
	uint64_t entry; /* a node, and at last a VMA or 0 */
	uint64_t start; /* of the range that `entry` covers, which may be a hole */
};

/* Goes to the child that covers the address. Returns whether that is a node too. */
uint64_t vma_search_descend(struct vma_search *search);

INLINE uint64_t current_mm(void)
{
	return word_at(get_current_task() + FIELD(task_struct, mm));
}

/* The VMA that holds `search->address`, or 0. */
INLINE uint64_t vma_search(struct vma_search *search)
{
	uint64_t mm = current_mm();

	search->start = 0;
	search->entry = word_at(mm + FIELD(mm_struct, mm_mt) + FIELD(maple_tree, ma_root));
#pragma nounroll
	for (int depth = 0; depth < DEEPEST_TREE; depth++) {
		if (!vma_search_descend(search))
			break;
	}

	uint64_t vma = search->entry;

	if (!vma || word_at(vma + FIELD(vm_area_struct, vm_mm)) != mm ||
	    search->address < word_at(vma + FIELD(vm_area_struct, vm_start)) ||
	    search->address >= word_at(vma + FIELD(vm_area_struct, vm_end)))
		return 0;
	return vma;
}

INLINE uint64_t vma_holding(uint64_t address)
{
	struct vma_search search = { .address = address };

	return vma_search(&search);
}
