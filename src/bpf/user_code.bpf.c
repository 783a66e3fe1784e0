/*
 * Where the current process has loaded a file. It is asked at each firing, so the answer holds
 * after fork(), exec() and dlclose(), and in any process that has the file.
 */
#include "bpf/vma.h"

enum {
	MOST_RANGES_SEARCHED = 4096
};

struct code_search {
	uint64_t device, inode, page; /* as in probe/user_variable.h */
	uint64_t address;             /* to try next */
	uint64_t found;
};

INLINE bool is_wanted_file(const struct code_search *search, uint64_t file)
{
	uint64_t inode = word_at(file + FIELD(file, f_inode));

	if (!search->device)
		return inode == search->inode;
	return word_at(inode + FIELD(inode, i_ino)) == search->inode &&
	       int_at(word_at(inode + FIELD(inode, i_sb)) + FIELD(super_block, s_dev)) ==
		       search->device;
}

/* Tries one mapping or hole, and goes to the one below. Returns whether to go on. */
ROUTINE uint64_t code_search_step(struct code_search *search)
{
	if (!search)
		return false;

	struct vma_search range = { .address = search->address };
	uint64_t vma = vma_search(&range);

	search->address = range.start - 1;
	if (vma && word_at(vma + FIELD(vm_area_struct, vm_flags)) & VM_EXEC &&
	    word_at(vma + FIELD(vm_area_struct, vm_pgoff)) == search->page &&
	    is_wanted_file(search, word_at(vma + FIELD(vm_area_struct, vm_file))))
		search->found = word_at(vma + FIELD(vm_area_struct, vm_start));
	return range.start && !search->found;
}

DEFINE_LOOP(search_downwards, struct code_search, code_search_step)

/* The address of the file's first page of code, or 0. */
ROUTINE uint64_t find_user_code(uint64_t device, uint64_t inode, uint64_t page)
{
	struct code_search search = { .device = device, .inode = inode, .page = page };
	uint64_t mm = current_mm();

	if (!mm)
		return 0;
	if (is_wanted_file(&search, word_at(mm + FIELD(mm_struct, exe_file))))
		return word_at(mm + FIELD(mm_struct, start_code)) & -LINKED(page_size);

	/* A slot is only a guess, which is checked. Libraries lie near the top of memory. */
	uint64_t slot = (get_current_pid_tgid() >> 32 ^ inode ^ inode >> 10) % CODE_CACHE_SLOTS;
	uint64_t *guess = (uint64_t *)MAP_DATA(code_cache) + slot;

	search.address = ONCE(*guess);
	code_search_step(&search);
	if (search.found)
		return search.found;
	search.address = UINT64_MAX;
	search_downwards(&search, MOST_RANGES_SEARCHED);
	return ONCE(*guess) = search.found;
}
