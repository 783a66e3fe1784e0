/* Firings that wait for a page. Each keeps its frame, which a map finds by the thread. */
#include "abi/suspension.h"
#include "bpf/vma.h"

enum {
	XARRAY_SLOT_BITS = 6,
	XARRAY_TAG_MASK = 3,
	XARRAY_INTERNAL = 2,
	LOWEST_XARRAY_NODE = 4096, /* a lower internal entry names a sibling slot, or is a marker */
	DEEPEST_XARRAY = 6,
	MOST_PREFAULTS = 32,
};

/* A userfaultfd that is asked even about cached pages. So in every kernel that can prefault. */
#define VM_UFFD_MINOR (UINT64_C(1) << 41)

INLINE struct suspension *suspension_in(uint64_t frame)
{
	return words_at(frame + SUSPENSION_OFFSET);
}

/* Returns false if too many firings are suspended. */
ROUTINE uint64_t firing_suspend(uint64_t frame, uint64_t point, uint64_t absent)
{
	uint64_t task = get_current_task();

	if (map_update(MAP(suspended), &task, &frame, UPDATE_IF_ABSENT))
		return false;
	suspension_in(frame)->point = point;
	suspension_in(frame)->absent = absent;
	suspension_in(frame)->mm = current_mm();
	__sync_fetch_and_add(&control()->suspended, 1);
	return true;
}

/* The frame of this thread's suspended firing, or 0. */
INLINE uint64_t suspended_frame(void)
{
	uint64_t task = get_current_task();
	const uint64_t *frame = map_lookup(MAP(suspended), &task);

	return frame ? *frame : 0;
}

ROUTINE uint64_t firing_resume(void)
{
	uint64_t task = get_current_task(), frame = suspended_frame();

	if (!frame || map_delete(MAP(suspended), &task))
		return 0;
	__sync_fetch_and_add(&control()->suspended, -1);
	suspension_in(frame)->has_executed = suspension_in(frame)->mm != current_mm();
	suspension_in(frame)->timestamp++; /* keeps its records in order if it has changed CPUs */
	return frame;
}

INLINE bool is_internal_entry(uint64_t entry)
{
	return (entry & XARRAY_TAG_MASK) == XARRAY_INTERNAL;
}

/* Whether the page cache has a page of the file, and has finished reading it. */
ROUTINE uint64_t page_is_cached(uint64_t file, uint64_t index)
{
	uint64_t cache = word_at(file + FIELD(file, f_mapping)) + FIELD(address_space, i_pages);
	uint64_t entry = word_at(cache + FIELD(xarray, xa_head)), beyond = index;

#pragma nounroll
	for (int depth = 0; depth < DEEPEST_XARRAY; depth++) {
		if (!is_internal_entry(entry) || entry < LOWEST_XARRAY_NODE)
			break;

		uint64_t node = entry - XARRAY_INTERNAL, slots = node + FIELD(xa_node, slots);
		uint8_t shift = 0;

		probe_read_kernel(&shift, sizeof(shift), node + FIELD(xa_node, shift));
		if (!depth)
			beyond = index >> shift >> XARRAY_SLOT_BITS;
		entry = word_at(slots + (index >> shift) % (1 << XARRAY_SLOT_BITS) * sizeof(entry));
		if (is_internal_entry(entry) && entry < LOWEST_XARRAY_NODE)
			entry = word_at(slots + (entry >> 2) * sizeof(entry));
	}
	if (beyond || !entry || entry & XARRAY_TAG_MASK)
		return false;

	uint64_t flags = word_at(entry + FIELD(folio, flags));

	return flags >> ENUMERATOR(PG_uptodate) & 1 && !(flags >> ENUMERATOR(PG_locked) & 1);
}

/* Whether a fault here only maps a cached page: it waits for no disk, server or userfaultfd. */
ROUTINE uint64_t fault_is_minor(uint64_t address)
{
	uint64_t vma = vma_holding(address);
	uint64_t file = word_at(vma + FIELD(vm_area_struct, vm_file));
	uint64_t offset = address - word_at(vma + FIELD(vm_area_struct, vm_start));

	/* A page that was copied on write may be in swap. */
	if (!vma || !file || word_at(vma + FIELD(vm_area_struct, anon_vma)) ||
	    word_at(vma + FIELD(vm_area_struct, vm_flags)) & VM_UFFD_MINOR)
		return false;
	return page_is_cached(file, word_at(vma + FIELD(vm_area_struct, vm_pgoff)) +
					    offset / LINKED(page_size));
}

/* A sleepable program. Each fault that it takes resumes the firing, which may suspend again. */
ROUTINE uint64_t prefault_for_suspended(void)
{
	uint64_t tried = 0;
	uint8_t byte;

#pragma nounroll
	for (int i = 0; i < MOST_PREFAULTS && ONCE(control()->suspended); i++) {
		uint64_t frame = suspended_frame(), absent = suspension_in(frame)->absent;

		if (!frame || absent == tried || !fault_is_minor(absent))
			break;
		copy_from_user(&byte, 1, tried = absent);
	}
	return 0;
}
