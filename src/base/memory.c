#include "base/memory.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

void *allocated(void *pointer)
{
	if (!pointer) {
		fputs("dowse: out of memory\n", stderr);
		abort();
	}
	return pointer;
}

void *xcalloc(size_t count, size_t size)
{
	return allocated(calloc(MAX(count, 1), MAX(size, 1)));
}

void *xreallocarray(void *old, size_t count, size_t size)
{
	return allocated(reallocarray(old, MAX(count, 1), MAX(size, 1)));
}

char *xstrdup(const char *string)
{
	return allocated(strdup(string));
}

char *xasprintf(const char *format, ...)
{
	va_list args;
	char *string;

	va_start(args, format);
	int length = vasprintf(&string, format, args);
	va_end(args);
	return allocated(length < 0 ? NULL : string);
}

void heap_prepare(size_t size)
{
	enum {
		HUGE_PAGE = 2 << 20,
		LARGEST_FROM_HEAP = 32 << 20, /* the most that malloc() allows */
	};

	size = align_up(size, HUGE_PAGE);
	mallopt(M_MMAP_THRESHOLD, LARGEST_FROM_HEAP);
	mallopt(M_TRIM_THRESHOLD, LARGEST_FROM_HEAP);

	void *room = allocated(aligned_alloc(HUGE_PAGE, size));

	madvise(room, size, MADV_HUGEPAGE);
	free(room);
}
