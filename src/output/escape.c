#include "output/escape.h"

#include "base/utf8.h"

static void put_escape(struct text *out, unsigned char byte)
{
	static const char special[] = "\a\b\f\n\r\t\v\"\\", letters[] = "abfnrtv\"\\";
	const char *found = byte ? strchr(special, byte) : NULL;

	if (found)
		text_printf(out, "\\%c", letters[found - special]);
	else
		text_printf(out, "\\%03o", byte);
}

static bool is_printable(char character)
{
	return character >= ' ' && character <= '~';
}

void escape_for_terminal(struct text *out, const char *bytes, size_t length)
{
	for (size_t at = 0; at < length;) {
		bool plain = is_printable(bytes[at]) || bytes[at] == '\n' || bytes[at] == '\t';
		size_t safe = plain ? 1 : utf8_printable_length(bytes + at, length - at);

		if (safe)
			text_append(out, bytes + at, safe);
		else
			put_escape(out, bytes[at]);
		at += MAX(safe, 1);
	}
}

void escape_as_literal(struct text *out, const char *bytes, size_t length)
{
	for (size_t at = 0; at < length; at++) {
		if (is_printable(bytes[at]) && bytes[at] != '"' && bytes[at] != '\\')
			text_putc(out, bytes[at]);
		else
			put_escape(out, bytes[at]);
	}
}
