#include "base/arena.h"

#include <stdio.h>
#include <string.h>

/* Blocks start small, so that each of many small objects can have an arena. */
enum {
	FIRST_BLOCK_SIZE = 256,
	BLOCK_SIZE = 32 * 1024,
};

struct arena_block {
	struct arena_block *older;
	max_align_t bytes[];
};

static void *add_block(struct arena *arena, size_t size)
{
	struct arena_block *block = xcalloc(1, sizeof(*block) + size);

	block->older = arena->blocks;
	arena->blocks = block;
	return block->bytes;
}

void *arena_alloc(struct arena *arena, size_t size)
{
	if (size > BLOCK_SIZE / 4)
		return add_block(arena, MIN(size, PTRDIFF_MAX));

	size = align_up(MAX(size, 1), _Alignof(max_align_t));
	if (size > arena->left) {
		size_t wanted = MAX(2 * arena->block_size, MAX(size, FIRST_BLOCK_SIZE));

		arena->left = arena->block_size = MIN(wanted, BLOCK_SIZE);
		arena->next = add_block(arena, arena->block_size);
	}
	arena->left -= size;
	arena->next += size;
	return arena->next - size;
}

void *arena_array(struct arena *arena, size_t count, size_t size)
{
	size_t total;

	return arena_alloc(arena, __builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total);
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
	void *copy = arena_alloc(arena, size);

	return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_strdup(struct arena *arena, const char *string)
{
	return arena_copy(arena, string, strlen(string) + 1);
}

char *arena_strndup(struct arena *arena, const char *string, size_t limit)
{
	size_t length = strnlen(string, limit);

	return memcpy(arena_alloc(arena, length + 1), string, length);
}

char *arena_vprintf(struct arena *arena, const char *format, va_list args)
{
	char *formatted;
	AUTO_FREE char *string =
		allocated(vasprintf(&formatted, format, args) < 0 ? NULL : formatted);

	return arena_strdup(arena, string);
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *string = arena_vprintf(arena, format, args);
	va_end(args);
	return string;
}

void arena_free(struct arena *arena)
{
	while (arena->blocks) {
		struct arena_block *block = arena->blocks;

		arena->blocks = block->older;
		free(block);
	}
	*arena = (struct arena){ 0 };
}
