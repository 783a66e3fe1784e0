/*
 * Numbers distinct byte strings from 1 up, and keeps them end to end. It serves where a map would
 * spend an allocation on each of millions of keys. A zeroed pool is empty and ready.
 */
#pragma once

#include "base/text.h"
#include "base/vec.h"

struct pool {
	struct text bytes;
	VEC(uint32_t) ends;
	struct pool_slot *slots;
	size_t slot_count;
};

/* `bytes` must not point into the pool. */
uint32_t pool_add(struct pool *pool, const void *bytes, size_t size);

/* 0 if absent. */
uint32_t pool_find(const struct pool *pool, const void *bytes, size_t size);
void pool_free(struct pool *pool);

static inline uint32_t pool_count(const struct pool *pool)
{
	return pool->ends.count;
}

static inline uint32_t pool_offset(const struct pool *pool, uint32_t id)
{
	return id > 1 ? pool->ends.items[id - 2] : 0;
}

static inline uint32_t pool_size(const struct pool *pool, uint32_t id)
{
	return pool->ends.items[id - 1] - pool_offset(pool, id);
}

/* Valid until the pool next grows. */
static inline const void *pool_get(const struct pool *pool, uint32_t id)
{
	return pool->bytes.bytes + pool_offset(pool, id);
}

/* In a pool of strings, 0 stands for the empty one. */
static inline uint32_t pool_add_string(struct pool *pool, const char *string)
{
	return *string ? pool_add(pool, string, strlen(string) + 1) : 0;
}

static inline uint32_t pool_find_string(const struct pool *pool, const char *string)
{
	return pool_find(pool, string, strlen(string) + 1);
}

static inline const char *pool_string(const struct pool *pool, uint32_t id)
{
	return id ? pool_get(pool, id) : "";
}
