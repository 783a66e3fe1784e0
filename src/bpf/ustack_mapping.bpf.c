/*
 * From a user address to a file and an offset, by reading the process's own tree of VMAs.
 *
 * So Dowse keeps no copy of any process's mappings: nothing goes stale at exec() or dlclose(), a
 * new process needs no set-up, and processes that are not traced cost nothing. bpf_find_vma() would
 * do, but it works only once per interrupt.
 */
#include "bpf/ustack.h"

/*
 * Readies a structure's first bytes for member_word() and member_int(). Without direct loads they
 * are copied, as one long read costs less than two short ones. What cannot be read is zeros.
 */
INLINE void view(struct ustack_work *w, uint64_t structure, uint64_t last_member)
{
	if (!loads_directly())
		probe_read_kernel(w->copy, at_most(last_member + sizeof(uint64_t), COPY_SIZE),
				  structure);
}

INLINE const void *copied(const struct ustack_work *w, uint64_t member)
{
	return (const uint8_t *)w->copy + member % COPY_SIZE;
}

INLINE uint64_t member_word(const struct ustack_work *w, uint64_t structure, uint64_t member)
{
	return loads_directly() ? load_word(structure + member)
				: *(const uint64_t *)copied(w, member);
}

INLINE uint32_t member_int(const struct ustack_work *w, uint64_t structure, uint64_t member)
{
	return loads_directly() ? load_int(structure + member)
				: *(const uint32_t *)copied(w, member);
}

/* Like vma_search(), but faster. */
ROUTINE uint64_t ustack_find_vma(uint64_t work, uint64_t address)
{
	struct ustack_work *w = work_at(work);
	uint64_t entry = w->tree;

	w->range_end = 0;
#pragma nounroll
	for (int depth = 0; depth < DEEPEST_TREE && entry; depth++) {
		uint64_t type = entry >> 3 & 15, node = entry & -NODE_SIZE;
		uint64_t pivots = type == MAPLE_WITH_GAPS ? PIVOTS_WITH_GAPS : PIVOTS, child = 0;

		view(w, node, NODE_SIZE - sizeof(uint64_t));
		/* A pivot of 0 means that the child reaches as far as the node does. */
#pragma nounroll
		for (; child < pivots; child++) {
			uint64_t last = member_word(w, node, (1 + child) * sizeof(uint64_t));

			if (!last)
				break;
			if (last >= address) {
				w->range_end = last + 1;
				break;
			}
		}
		entry = member_word(w, node, (1 + pivots + child) * sizeof(uint64_t));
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

INLINE void describe_file(struct ustack_work *w, const struct unwind_setup *setup)
{
	struct file_identity *identity = &w->source.identity;
	uint64_t inode = load_word(w->file + FIELD(file, f_inode));

	w->found.offset =
		member_word(w, w->vma, FIELD(vm_area_struct, vm_pgoff)) * setup->page_size;
	identity->address = inode;
	identity->generation = load_int(inode + FIELD(inode, i_generation));
	view(w, inode, setup->last_of_inode);
	identity->owner = member_int(w, inode, FIELD(inode, i_uid));
	identity->inode = member_word(w, inode, FIELD(inode, i_ino));
	identity->size = member_word(w, inode, FIELD(inode, i_size));
	identity->seconds = member_word(w, inode, setup->mtime_seconds);
	identity->nanoseconds = member_int(w, inode, setup->mtime_nanoseconds);
	if (w->filesystem != member_word(w, inode, FIELD(inode, i_sb))) {
		w->filesystem = member_word(w, inode, FIELD(inode, i_sb));
		identity->device = load_int(w->filesystem + FIELD(super_block, s_dev));
		identity->filesystem_type = load_word(w->filesystem + FIELD(super_block, s_magic));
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
	view(w, vma, setup->last_of_vma);
	found->start = member_word(w, vma, FIELD(vm_area_struct, vm_start));
	found->end = member_word(w, vma, FIELD(vm_area_struct, vm_end));
	w->flags = member_word(w, vma, FIELD(vm_area_struct, vm_flags));
	w->file = member_word(w, vma, FIELD(vm_area_struct, vm_file));
	if (address < found->start || address >= found->end ||
	    member_word(w, vma, FIELD(vm_area_struct, vm_mm)) != w->mm)
		return false;

	/* A JIT that maps its code twice does so through a shared file. */
	if (w->file && !(w->flags & VM_SHARED)) {
		describe_file(w, setup);
	} else if (found->start == load_word(w->mm + setup->vdso)) {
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
