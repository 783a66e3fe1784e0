// Leaks a known amount in each way, and frees as much again.
#include <cstdlib>
#include <initializer_list>
#include <malloc.h>
#include <new>

void *volatile kept;

#define LEAK(name, allocation)                           \
	extern "C" __attribute__((noinline)) void name() \
	{                                                \
		kept = allocation;                       \
	}

static void *aligned(size_t size)
{
	void *block;

	return posix_memalign(&block, 64, size) ? nullptr : block;
}

static void *failing_realloc(size_t size)
{
	void *block = malloc(size);
	volatile size_t huge = 1UL << 60;
	void *larger = realloc(block, huge);

	return larger ? larger : block;
}

LEAK(by_malloc, malloc(101))
LEAK(by_calloc, calloc(2, 51))
LEAK(by_realloc, realloc(kept = malloc(5), 103))
LEAK(by_reallocarray, reallocarray(kept = malloc(5), 8, 13))
LEAK(by_posix_memalign, aligned(105))
LEAK(by_memalign, memalign(32, 106))
LEAK(by_valloc, valloc(107))
LEAK(by_new, new char[108])
LEAK(by_failing_realloc, failing_realloc(109))
LEAK(by_aligned_new, operator new(128, std::align_val_t(64)))
static long room;
static volatile size_t nothing;

LEAK(all_placed, new (&room) long(1))
LEAK(all_freed, (free(kept = malloc(7)), delete[](char *)(kept = new char[9]),
		 realloc(kept = malloc(3), nothing)))

int main()
{
	for (volatile int i = 0; i < 3; i = i + 1) {
		for (auto leak : { by_malloc, by_calloc, by_realloc, by_reallocarray,
				   by_posix_memalign, by_memalign, by_valloc, by_new,
				   by_failing_realloc, by_aligned_new, all_placed, all_freed })
			leak();
	}
}
