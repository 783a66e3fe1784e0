/*
 * From a user address to a file and an offset, by reading the process's own tree of VMAs.
 *
 * So Dowse keeps no copy of any process's mappings: nothing goes stale at exec() or dlclose(), a
 * new process needs no set-up, and processes that are not traced cost nothing. bpf_find_vma() would
 * do, but it works only once per interrupt.
 */
#include "bpf/ustack.h"

/* Like vma_search(), but faster, since it has room to copy whole nodes. */
ROUTINE uint64_t ustack_find_vma(uint64_t work, uint64_t address)
{
	struct ustack_work *w = work_at(work);
	uint64_t entry = w->tree;

	w->range_end = 0;
#pragma nounroll
	for (int depth = 0; depth < DEEPEST_TREE; depth++) {
		uint64_t type = entry >> 3 & 15;
		uint64_t pivots = type == MAPLE_WITH_GAPS ? PIVOTS_WITH_GAPS : PIVOTS, child = 0;

		if (probe_read_kernel(w->copy, NODE_SIZE, entry & -NODE_SIZE))
			return 0;
			/* A pivot of 0 means that the child reaches as far as the node does. */
#pragma nounroll
		for (; child < pivots; child++) {
			uint64_t last = w->copy[1 + child];

			if (!last)
				break;
			if (last >= address) {
				w->range_end = last + 1;
				break;
			}
		}
		entry = w->copy[(1 + pivots + child) % 32];
		if (type == MAPLE_LEAF)
			return entry;
	}
	return 0;
}

/* A slot is written only once in an epoch, so that CPUs can share its cache line. */
INLINE uint64_t loaded_table(const struct ustack_work *w, uint64_t key)
{
	struct file_slot *slots = &unwind_memory()->files[key % FILE_SLOTS];

	for (int i = 0; i < FILE_PROBES; i++) {
		if (ONCE(slots[i].key) != key)
			continue;
		if (ONCE(slots[i].last_used) < w->epoch)
			ONCE(slots[i].last_used) = w->epoch;
		return ONCE(slots[i].table);
	}
	return TABLE_NOT_LOADED;
}

/* One long read costs less than two short ones. What cannot be read comes back as zeros. */
INLINE void copy_through(struct ustack_work *w, uint64_t address, uint64_t last_member)
{
	probe_read_kernel(w->copy, at_most(last_member + sizeof(uint64_t), COPY_SIZE), address);
}

INLINE const void *copied(const struct ustack_work *w, uint64_t member)
{
	return (const uint8_t *)w->copy + member % COPY_SIZE;
}

INLINE uint64_t copied_word(const struct ustack_work *w, uint64_t member)
{
	return *(const uint64_t *)copied(w, member);
}

INLINE void describe_file(struct ustack_work *w, const struct unwind_setup *setup)
{
	struct file_identity *identity = &w->source.identity;

	w->found.offset = copied_word(w, FIELD(vm_area_struct, vm_pgoff)) * setup->page_size;
	identity->address = word_at(w->file + FIELD(file, f_inode));
	identity->generation = int_at(identity->address + FIELD(inode, i_generation));
	copy_through(w, identity->address, setup->last_of_inode);
	identity->owner = *(const uint32_t *)copied(w, FIELD(inode, i_uid));
	identity->inode = copied_word(w, FIELD(inode, i_ino));
	identity->size = copied_word(w, FIELD(inode, i_size));
	identity->seconds = copied_word(w, setup->mtime_seconds);
	identity->nanoseconds = *(const uint32_t *)copied(w, setup->mtime_nanoseconds);
	if (w->filesystem != copied_word(w, FIELD(inode, i_sb))) {
		w->filesystem = copied_word(w, FIELD(inode, i_sb));
		identity->device = int_at(w->filesystem + FIELD(super_block, s_dev));
		identity->filesystem_type = word_at(w->filesystem + FIELD(super_block, s_magic));
	}
	w->source.kind = SOURCE_FILE;
	w->found.file = file_key(setup->seed, identity);
	w->found.table = loaded_table(w, w->found.file);
}

ROUTINE uint64_t ustack_describe(uint64_t work, uint64_t vma, uint64_t address)
{
	const struct unwind_setup *setup = &unwind_memory()->setup;
	struct ustack_work *w = work_at(work);
	struct unwind_mapping *found = &w->found;

	w->vma = vma;
	if (!vma)
		return false;
	copy_through(w, vma, setup->last_of_vma);
	found->start = copied_word(w, FIELD(vm_area_struct, vm_start));
	found->end = copied_word(w, FIELD(vm_area_struct, vm_end));
	w->flags = copied_word(w, FIELD(vm_area_struct, vm_flags));
	w->file = copied_word(w, FIELD(vm_area_struct, vm_file));
	if (address < found->start || address >= found->end ||
	    copied_word(w, FIELD(vm_area_struct, vm_mm)) != w->mm)
		return false;

	/* A JIT that maps its code twice does so through a shared file. */
	if (w->file && !(w->flags & VM_SHARED)) {
		describe_file(w, setup);
	} else if (found->start == word_at(w->mm + setup->vdso)) {
		w->source.kind = SOURCE_VDSO;
		found->offset = 0;
		found->file = vdso_key(setup->seed, w->trace.state.word_size);
		found->table = loaded_table(w, found->file);
	} else {
		w->source.kind = SOURCE_PROCESS;
		found->offset = found->start;
		found->file = process_key(w);
		found->table = is_announced(found->file) ? TABLE_ABSENT : TABLE_NOT_LOADED;
	}
	return true;
}
