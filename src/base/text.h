/* A growable run of bytes. A zeroed one is empty and ready. */
#pragma once

#include <stdarg.h>
#include <string.h>

#include "base/memory.h"

struct text {
	char *bytes;
	size_t length, capacity;
};

void text_grow(struct text *text, size_t extra);
PRINTF_LIKE(2, 3) void text_printf(struct text *text, const char *format, ...);
PRINTF_LIKE(2, 0) void text_vprintf(struct text *text, const char *format, va_list args);

/* Appends each line after a prefix. The last gets a newline if it lacks one. */
void text_put_indented(struct text *text, const char *prefix, const char *lines);

/* The contents with a NUL after them, valid until the next change. */
NEVER_NULL char *text_string(struct text *text);

/* Hands the contents to the caller as a string, and leaves the text empty. */
NEVER_NULL char *text_take(struct text *text);
void text_free(struct text *text);

/* Lengthens the text by `size` bytes, for the caller to fill. */
static inline char *text_extend(struct text *text, size_t size)
{
	if (text->capacity - text->length <= size)
		text_grow(text, size);
	text->length += size;
	return text->bytes + text->length - size;
}

static inline void text_append(struct text *text, const void *bytes, size_t size)
{
	if (size)
		memcpy(text_extend(text, size), bytes, size);
}

static inline void text_puts(struct text *text, const char *string)
{
	text_append(text, string, strlen(string));
}

static inline void text_putc(struct text *text, char character)
{
	*text_extend(text, 1) = character;
}

static inline void text_repeat(struct text *text, char character, size_t count)
{
	memset(text_extend(text, count), character, count);
}

static inline bool string_starts_with(const char *string, const char *start)
{
	return !strncmp(string, start, strlen(start));
}

static inline bool string_ends_with(const char *string, const char *end)
{
	return strlen(string) >= strlen(end) && !strcmp(string + strlen(string) - strlen(end), end);
}
