/*
 * D's pointers are real kernel addresses, so one kind of load serves them all. Stores, which must
 * stay inside D's own memory, and loads near what alloca() gave are checked here.
 */
#include "bpf/runtime.h"

enum {
	PAGE_SIZE = 4096
};

ROUTINE uint64_t memory_address(void)
{
	/* A pointer that goes through a map comes back as a plain number. */
	if (!ONCE(control()->address))
		ONCE(control()->address) = (uint64_t)control();
	return ONCE(control()->address);
}

/* Returns the place of `size` zeroed bytes. */
ROUTINE uint64_t scratch_allocate(uint64_t area, uint64_t size)
{
	struct scratch *scratch = at(area);
	uint64_t start = (scratch->used + 7) & ~UINT64_C(7);
	uint64_t place = area + offsetof(struct scratch, bytes) + start;

	if (size > LINKED(scratchsize) || (size && start + size > LINKED(scratchsize)))
		return FAULT_NO_SCRATCH;
	scratch->used = start + size;
	probe_read_kernel(at(place), at_most(size, LINKED(scratchsize)), (uint64_t)MAP_DATA(zeros));
	return place;
}

INLINE uint64_t place_within(uint64_t place, uint64_t size, uint64_t start, uint64_t length)
{
	if (place - start >= length)
		return FAULT_BAD_ADDRESS;
	return size > start + length - place ? FAULT_BAD_SIZE : place;
}

/* The place of the bytes at an address, if D may write them. `area` is 0 without alloca(). */
ROUTINE uint64_t writable_place(uint64_t area, uint64_t address, uint64_t size)
{
	uint64_t place = address - memory_address();
	const struct scratch *scratch = at(area);

	if (!area || place - LINKED(globals) < LINKED(globals_size))
		return place_within(place, size, LINKED(globals), LINKED(globals_size));
	return place_within(place, size, area + offsetof(struct scratch, bytes), scratch->used);
}

/* Whether the bytes are near what alloca() gave, but not all inside it. */
ROUTINE uint64_t scratch_overrun(uint64_t area, uint64_t address, uint64_t size)
{
	uint64_t place = address - memory_address();
	const struct scratch *scratch = at(area);

	return place - area < sizeof(*scratch) + LINKED(scratchsize) + SCRATCH_GUARD &&
	       place_within(place, size, area + offsetof(struct scratch, bytes), scratch->used) !=
		       place;
}

/* The routines below return a negative errno if they fail. */

PER_CALL int64_t read_user(void *to, uint64_t size, uint64_t address)
{
	return LINKED(sleepable) ? copy_from_user(to, size, address)
				 : probe_read_user(to, size, address);
}

PER_CALL int64_t read_user_string(void *to, uint64_t size, uint64_t address)
{
	int64_t length = probe_read_user_str(to, size, address);
	uint8_t touched;

	if (length >= 0 || !LINKED(sleepable))
		return length;

	/* Fault in a page that the program has not used yet, and the next if the string goes on. */
	copy_from_user(&touched, 1, address);
	length = probe_read_user_str(to, size, address);
	if (length >= 0)
		return length;
	copy_from_user(&touched, 1, (address | (PAGE_SIZE - 1)) + 1);
	return probe_read_user_str(to, size, address);
}

ROUTINE int64_t copy_from_kernel_to(uint64_t place, uint64_t size, uint64_t address)
{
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
