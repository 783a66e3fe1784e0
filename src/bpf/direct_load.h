/*
 * Reading kernel memory where speed matters. The verifier turns bpf_rdonly_cast() into a move, and
 * a load through its result into one that gives 0 at a bad address. So it does what word_at() does,
 * without a helper's three nested calls. Linux 6.1 lacks it.
 */
#pragma once

#include "bpf/task.h"

const void *bpf_rdonly_cast(uint64_t address, uint64_t btf_id);

INLINE bool loads_directly(void)
{
	return LINKED(direct_load_type);
}

INLINE const void *loadable(uint64_t address)
{
	return bpf_rdonly_cast(address, LINKED(direct_load_type));
}

INLINE uint64_t load_word(uint64_t address)
{
	return loads_directly() ? *(const uint64_t *)loadable(address) : word_at(address);
}

INLINE uint32_t load_int(uint64_t address)
{
	return loads_directly() ? *(const uint32_t *)loadable(address) : int_at(address);
}
