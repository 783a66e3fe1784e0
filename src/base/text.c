#include "base/text.h"

#include <stdio.h>

void text_grow(struct text *text, size_t extra)
{
	text->capacity = MAX(text->capacity * 2, text->length + extra + 64);
	text->bytes = xreallocarray(text->bytes, text->capacity, 1);
}

void text_vprintf(struct text *text, const char *format, va_list args)
{
	char *end = text_extend(text, 0);
	size_t room = text->capacity - text->length;
	va_list again;

	va_copy(again, args);
	int length = vsnprintf(end, room, format, args);

	if (length > 0) {
		end = text_extend(text, length);
		if ((size_t)length >= room)
			vsnprintf(end, (size_t)length + 1, format, again);
	}
	va_end(again);
}

void text_printf(struct text *text, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	text_vprintf(text, format, args);
	va_end(args);
}

char *text_string(struct text *text)
{
	*text_extend(text, 0) = '\0';
	return text->bytes;
}

char *text_take(struct text *text)
{
	char *string = text_string(text);

	*text = (struct text){ 0 };
	return string;
}

void text_free(struct text *text)
{
	free(text->bytes);
	*text = (struct text){ 0 };
}

void text_put_indented(struct text *text, const char *prefix, const char *lines)
{
	for (size_t length; *lines; lines += length + !!lines[length]) {
		length = strcspn(lines, "\n");
		text_printf(text, "%s%.*s\n", prefix, (int)length, lines);
	}
}
