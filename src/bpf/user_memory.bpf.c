/* Reading a process's memory. A program that may sleep can wait for a page; others fail. */
#include "bpf/vma.h"

enum {
	SMALLEST_PAGE = 4096,
	MOST_PAGES_TRIED = 64,
	VMA_SEARCHES = 3,
};

PER_CALL int64_t read_user(void *to, uint64_t size, uint64_t address)
{
	return probe_read_user(to, size, address);
}

PER_CALL int64_t read_user_sleeping(void *to, uint64_t size, uint64_t address)
{
	return copy_from_user(to, size, address);
}

PER_CALL int64_t read_user_string(void *to, uint64_t size, uint64_t address)
{
	return probe_read_user_str(to, size, address);
}

PER_CALL int64_t read_user_string_sleeping(void *to, uint64_t size, uint64_t address)
{
	int64_t length = probe_read_user_str(to, size, address);
	uint8_t touched;

	if (length >= 0)
		return length;

	/* Fault in the string's first page, and then the next in case it goes on there. */
	copy_from_user(&touched, 1, address);
	length = probe_read_user_str(to, size, address);
	if (length >= 0)
		return length;
	copy_from_user(&touched, 1, (address | (SMALLEST_PAGE - 1)) + 1);
	return probe_read_user_str(to, size, address);
}

/*
 * Another thread may be changing the tree, so one miss proves nothing. A search that ends at a VMA
 * which does not hold the address has met a split or a merge half done.
 */
ROUTINE uint64_t may_be_readable(uint64_t address)
{
	struct vma_search search = { .address = address };

#pragma nounroll
	for (int i = 0; i < VMA_SEARCHES; i++) {
		uint64_t vma = vma_search(&search);

		if (vma ? word_at(vma + FIELD(vm_area_struct, vm_flags)) & VM_READ : search.entry)
			return true;
	}
	return false;
}

/* After a read has failed: its first byte that is mapped but not in memory, or 0 if it was bad. */
ROUTINE uint64_t find_absent_byte(uint64_t address, uint64_t size)
{
	uint64_t next = address;
	uint8_t byte;

#pragma nounroll
	for (int i = 0; i < MOST_PAGES_TRIED && !probe_read_user(&byte, 1, next); i++) {
		next = (next | (SMALLEST_PAGE - 1)) + 1;
		if (next - address >= size) /* another thread has just faulted it in */
			return address;
	}
	return may_be_readable(next) ? next : 0;
}

ROUTINE uint64_t find_absent_byte_sleeping(void)
{
	return 0;
}
