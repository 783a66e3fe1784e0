/*
 * A hash map from byte strings to pointers. It copies its keys, and iterates in the order of
 * insertion until something is removed. A zeroed map is empty and ready.
 */
#pragma once

#include <string.h>

#include "base/vec.h"

struct map_entry {
	void *key; /* followed by a NUL, so string keys can be used as they are */
	size_t key_size;
	uint64_t hash;
	void *value;
};

struct map {
	VEC(struct map_entry) entries;
	uint32_t *buckets; /* 1 + an index into entries, or 0 */
	size_t bucket_count;
};

/* NULL if the key is absent. */
void *map_get(const struct map *map, const void *key, size_t key_size);

/* Where the key's value is kept; a new key gets NULL. Valid until the map next changes. */
NEVER_NULL void **map_slot(struct map *map, const void *key, size_t key_size);

/* Returns the value that the key had. The last entry takes the removed one's place. */
void *map_remove(struct map *map, const void *key, size_t key_size);

/* Removes the entries for which `is_unwanted` is true. That may free their values. */
void map_remove_if(struct map *map,
		   bool (*is_unwanted)(const struct map_entry *entry, void *context),
		   void *context);

/* Frees the keys, not the values. */
void map_free(struct map *map);

uint64_t hash_bytes(const void *bytes, size_t size);

static inline void *map_get_string(const struct map *map, const char *key)
{
	return map_get(map, key, strlen(key));
}

static inline void map_put_string(struct map *map, const char *key, const void *value)
{
	*map_slot(map, key, strlen(key)) = (void *)value;
}

#define map_for_each(entry, map) vec_for_each(entry, &(map)->entries)
