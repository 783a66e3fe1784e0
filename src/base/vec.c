#include "base/vec.h"

#include <string.h>

void *vec_grow(struct arena *arena, void *items, size_t *capacity, size_t item_size)
{
	size_t old_size = *capacity * item_size;

	*capacity = MAX(*capacity * 2, 4);
	if (!arena)
		return xreallocarray(items, *capacity, item_size);

	void *grown = arena_array(arena, *capacity, item_size);

	return items ? memcpy(grown, items, old_size) : grown;
}
