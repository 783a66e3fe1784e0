#include "base/map.h"

static uint64_t mix(uint64_t hash, uint64_t word)
{
	unsigned __int128 product = (unsigned __int128)(hash ^ word) * 0x9e3779b97f4a7c15U;

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t hash_bytes(const void *bytes, size_t size)
{
	const char *next = bytes;
	uint64_t hash = mix(0x243f6a8885a308d3U, size);
	uint64_t word;

	for (; size >= sizeof(word); size -= sizeof(word), next += sizeof(word)) {
		memcpy(&word, next, sizeof(word));
		hash = mix(hash, word);
	}
	for (word = 0; size; size--)
		word = word << 8 | (unsigned char)*next++;
	return mix(hash, word);
}

/* The bucket that holds the key, or the empty one where it belongs. */
static uint32_t *find_bucket(const struct map *map, const void *key, size_t size, uint64_t hash)
{
	for (size_t at = hash;; at++) {
		uint32_t *bucket = &map->buckets[at & (map->bucket_count - 1)];

		if (!*bucket)
			return bucket;

		const struct map_entry *entry = &map->entries.items[*bucket - 1];

		if (entry->hash == hash && entry->key_size == size &&
		    (!size || !memcmp(entry->key, key, size)))
			return bucket;
	}
}

static uint32_t *bucket_of(const struct map *map, const struct map_entry *entry)
{
	return find_bucket(map, entry->key, entry->key_size, entry->hash);
}

static void grow(struct map *map)
{
	free(map->buckets);
	map->bucket_count = MAX(map->bucket_count * 2, 16);
	map->buckets = xcalloc(map->bucket_count, sizeof(*map->buckets));
	for (size_t i = 0; i < map->entries.count; i++)
		*bucket_of(map, &map->entries.items[i]) = i + 1;
}

void *map_get(const struct map *map, const void *key, size_t key_size)
{
	if (!map->entries.count)
		return NULL;

	uint32_t index = *find_bucket(map, key, key_size, hash_bytes(key, key_size));

	return index ? map->entries.items[index - 1].value : NULL;
}

void **map_slot(struct map *map, const void *key, size_t key_size)
{
	if (map->entries.count * 2 >= map->bucket_count)
		grow(map);

	uint64_t hash = hash_bytes(key, key_size);
	uint32_t *bucket = find_bucket(map, key, key_size, hash);

	if (!*bucket) {
		void *copy = xcalloc(1, key_size + 1);

		if (key_size)
			memcpy(copy, key, key_size);
		vec_push(&map->entries, { .key = copy, .key_size = key_size, .hash = hash });
		*bucket = map->entries.count;
	}
	return &map->entries.items[*bucket - 1].value;
}

/* Empties a bucket, and reinserts the rest of its cluster so that probing still finds them. */
static void vacate(struct map *map, uint32_t *bucket)
{
	size_t mask = map->bucket_count - 1;

	*bucket = 0;
	for (size_t at = (bucket - map->buckets + 1) & mask; map->buckets[at];
	     at = (at + 1) & mask) {
		uint32_t index = map->buckets[at];

		map->buckets[at] = 0;
		*bucket_of(map, &map->entries.items[index - 1]) = index;
	}
}

void *map_remove(struct map *map, const void *key, size_t key_size)
{
	if (!map->entries.count)
		return NULL;

	uint32_t *bucket = find_bucket(map, key, key_size, hash_bytes(key, key_size));
	uint32_t index = *bucket;

	if (!index)
		return NULL;

	struct map_entry removed = map->entries.items[index - 1];

	vacate(map, bucket);
	if (index != map->entries.count) {
		*bucket_of(map, &vec_last(&map->entries)) = index;
		map->entries.items[index - 1] = vec_last(&map->entries);
	}
	map->entries.count--;
	free(removed.key);
	return removed.value;
}

void map_remove_if(struct map *map,
		   bool (*is_unwanted)(const struct map_entry *entry, void *context), void *context)
{
	for (size_t i = map->entries.count; i--;) {
		const struct map_entry *entry = &map->entries.items[i];

		if (is_unwanted(entry, context))
			map_remove(map, entry->key, entry->key_size);
	}
}

void map_free(struct map *map)
{
	map_for_each(entry, map)
		free(entry->key);
	vec_free(&map->entries);
	free(map->buckets);
	*map = (struct map){ 0 };
}
