#include "types/pool.h"

#include "base/map.h"

struct pool_slot {
	uint32_t hash, id;
};

/* The slot that holds the bytes, or the empty one where they belong. */
static struct pool_slot *find_slot(const struct pool *pool, const void *bytes, size_t size,
				   uint32_t hash)
{
	for (size_t at = hash;; at++) {
		struct pool_slot *slot = &pool->slots[at & (pool->slot_count - 1)];

		if (!slot->id || (slot->hash == hash && pool_size(pool, slot->id) == size &&
				  !memcmp(pool_get(pool, slot->id), bytes, size)))
			return slot;
	}
}

static void grow(struct pool *pool)
{
	AUTO_FREE struct pool_slot *old = pool->slots;
	size_t old_count = pool->slot_count;

	pool->slot_count = MAX(old_count * 2, 256);
	pool->slots = xcalloc(pool->slot_count, sizeof(*old));
	for (size_t i = 0; i < old_count; i++) {
		size_t at = old[i].hash;

		if (!old[i].id)
			continue;
		while (pool->slots[at & (pool->slot_count - 1)].id)
			at++;
		pool->slots[at & (pool->slot_count - 1)] = old[i];
	}
}

uint32_t pool_add(struct pool *pool, const void *bytes, size_t size)
{
	if (pool->ends.count * 2 >= pool->slot_count)
		grow(pool);

	uint32_t hash = hash_bytes(bytes, size);
	struct pool_slot *slot = find_slot(pool, bytes, size, hash);

	if (!slot->id) {
		if (pool->bytes.length + size > UINT32_MAX)
			allocated(NULL);
		text_append(&pool->bytes, bytes, size);
		vec_push(&pool->ends, pool->bytes.length);
		*slot = (struct pool_slot){ hash, pool->ends.count };
	}
	return slot->id;
}

uint32_t pool_find(const struct pool *pool, const void *bytes, size_t size)
{
	return pool->slot_count ? find_slot(pool, bytes, size, hash_bytes(bytes, size))->id : 0;
}

void pool_free(struct pool *pool)
{
	text_free(&pool->bytes);
	vec_free(&pool->ends);
	free(pool->slots);
	*pool = (struct pool){ 0 };
}
