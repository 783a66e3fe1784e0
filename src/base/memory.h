/* Heap allocation that cannot fail. The kernel undoes all tracing when Dowse aborts. */
#pragma once

#include <stdlib.h>

#include "base/macros.h"

#define NEVER_NULL __attribute__((returns_nonnull))

NEVER_NULL void *xcalloc(size_t count, size_t size);
NEVER_NULL void *xreallocarray(void *old, size_t count, size_t size);
NEVER_NULL char *xstrdup(const char *string);
NEVER_NULL PRINTF_LIKE(1, 2) char *xasprintf(const char *format, ...);

/* Returns its argument, or aborts if an allocator gave NULL. */
NEVER_NULL void *allocated(void *pointer);

static inline void free_at(void *owner)
{
	free(*(void **)owner);
}

#define AUTO_FREE CLEANUP(free_at)

/* Puts huge pages under the heap's next `size` bytes, for a library that is about to fill them. */
void heap_prepare(size_t size);
