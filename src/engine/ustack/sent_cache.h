/*
 * The engine's side of the `sent` cache of abi/ustack.h. While a key is in it, the kernel uses the
 * key without saying again what it stands for.
 */
#pragma once

#include "abi/ustack.h"

/* The kernel will announce the key the next time that it needs it. Returns whether it was there. */
static inline bool sent_cache_remove(struct unwind_memory *memory, uint64_t key)
{
	return __atomic_compare_exchange_n(&memory->sent[key % SENT_SLOTS], &key, 0, false,
					   __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);
}

/*
 * Ages what the engine knows of a key, and returns whether to forget it. `age` is set to 0 at each
 * use. An idle key leaves the cache one call before it is forgotten. So between two calls, the
 * engine must read all that the kernel had made of its keys by the first.
 */
static inline bool sent_cache_expire(struct unwind_memory *memory, uint64_t key, uint8_t *age)
{
	enum {
		IDLE = 2
	};

	if (++*age >= IDLE && sent_cache_remove(memory, key))
		*age = IDLE;
	return *age > IDLE;
}
