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
	/* A pointer that is stored in a map loads back as a scalar. */
	if (!ONCE(control()->address))
		ONCE(control()->address) = (uint64_t)control();
	return ONCE(control()->address);
}

/* Returns the place of `size` zeroed bytes. A NUL follows them, for stringof(copyin(p, n)). */
ROUTINE uint64_t scratch_allocate(uint64_t area, uint64_t size)
{
	struct scratch *scratch = words_at(area);
	uint64_t start = (scratch->used + 7) & ~UINT64_C(7);
	uint64_t place = area + offsetof(struct scratch, bytes) + start;

	if (size > LINKED(scratchsize) || (size && start + size > LINKED(scratchsize)))
		return FAULT_NO_SCRATCH;
	scratch->used = start + size;
	probe_read_kernel(at(place), at_most(size, LINKED(scratchsize)), (uint64_t)MAP_DATA(zeros));
	*byte_at(place + size) = '\0';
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
	const struct scratch *scratch = words_at(area);

	if (!area || place - LINKED(globals) < LINKED(globals_size))
		return place_within(place, size, LINKED(globals), LINKED(globals_size));
	return place_within(place, size, area + offsetof(struct scratch, bytes), scratch->used);
}

/* Whether the bytes are near what alloca() gave, but not all inside it. */
ROUTINE uint64_t scratch_overrun(uint64_t area, uint64_t address, uint64_t size)
{
	uint64_t place = address - memory_address();
	const struct scratch *scratch = words_at(area);

	return place - area < sizeof(*scratch) + LINKED(scratchsize) + SCRATCH_GUARD &&
	       place_within(place, size, area + offsetof(struct scratch, bytes), scratch->used) !=
		       place;
}
