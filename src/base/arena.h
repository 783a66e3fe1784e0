/* Many allocations with one lifetime. A zeroed arena is empty and ready. */
#pragma once

#include <stdarg.h>

#include "base/memory.h"

struct arena {
	struct arena_block *blocks;
	char *next;
	size_t left, block_size;
};

/* Zeroed, and aligned for any type. */
NEVER_NULL void *arena_alloc(struct arena *arena, size_t size);
NEVER_NULL void *arena_array(struct arena *arena, size_t count, size_t size);
NEVER_NULL void *arena_copy(struct arena *arena, const void *bytes, size_t size);
NEVER_NULL char *arena_strdup(struct arena *arena, const char *string);
NEVER_NULL char *arena_strndup(struct arena *arena, const char *string, size_t limit);
NEVER_NULL PRINTF_LIKE(2, 3) char *arena_printf(struct arena *arena, const char *format, ...);
NEVER_NULL PRINTF_LIKE(2, 0) char *arena_vprintf(struct arena *arena, const char *format,
						 va_list args);
void arena_free(struct arena *arena);

/* ARENA_NEW(arena, struct point, .x = 1) */
#define ARENA_NEW(arena, type, ...) \
	((type *)arena_copy(arena, &(type){ __VA_ARGS__ }, sizeof(type)))
