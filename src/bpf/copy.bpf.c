/* Copying to and from D's memory. Each routine returns a negative number if it fails. */
#include "bpf/runtime.h"

/* Defined in user_memory.bpf.c, so that the linker can choose the kind that the program may use. */
int64_t read_user(void *to, uint64_t size, uint64_t address);
int64_t read_user_string(void *to, uint64_t size, uint64_t address);

ROUTINE int64_t copy_from_kernel_to(uint64_t place, uint64_t size, uint64_t address)
{
	if (size && address < LINKED(lowest_kernel_address))
		return -1;
	return probe_read_kernel(at(place), at_most(size, LINKED(memory_reach)), address);
}

ROUTINE int64_t copy_from_user_to(uint64_t place, uint64_t size, uint64_t address)
{
	return read_user(at(place), at_most(size, LINKED(memory_reach)), address);
}

/* copyinstr() with a limit on the length. */
ROUTINE int64_t copy_string_from_user_to(uint64_t place, uint64_t limit, uint64_t address)
{
	uint64_t length = at_most(limit, LINKED(string_size) - 1);

	/* Text of a known length may end at the edge of its mapping, with no NUL behind it. */
	*byte_at(place + length) = '\0';
	if (length == limit && !read_user(at(place), length, address))
		return 0;
	return read_user_string(at(place), length + 1, address);
}

INLINE int64_t write_user(uint64_t place, uint64_t size, uint64_t address)
{
	if (!size)
		return 0;
	return probe_write_user(address, at(place),
				at_most(size - 1, LINKED(memory_reach) - 1) + 1);
}

ROUTINE int64_t copy_to_user_from(uint64_t place, uint64_t size, uint64_t address)
{
	return write_user(place, size, address);
}

/* Writes up to the NUL and the NUL itself, but no more than `limit` bytes. */
ROUTINE int64_t copy_string_to_user_from(uint64_t place, uint64_t limit, uint64_t address)
{
	uint64_t size = probe_read_kernel_str(at(place), LINKED(string_size), (uint64_t)at(place));

	return write_user(place, size < limit ? size : limit, address);
}
