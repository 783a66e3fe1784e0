#include "output/escape.h"

static void put_escape(struct text *out, unsigned char byte)
{
	static const char special[] = "\a\b\f\n\r\t\v\"\\", letters[] = "abfnrtv\"\\";
	const char *found = byte ? strchr(special, byte) : NULL;

	if (found)
		text_printf(out, "\\%c", letters[found - special]);
	else
		text_printf(out, "\\%03o", byte);
}

/* The length of the well-formed character, other than a C1 control, that starts here; or 0. */
static size_t multibyte_length(const unsigned char *bytes, size_t left)
{
	static const uint32_t least[] = { [2] = 0xa0, [3] = 0x800, [4] = 0x10000 };
	size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	uint32_t code = bytes[0] & (0x7f >> length);

	if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || length > left)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	if (code < least[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	return length;
}

static bool is_printable(char character)
{
	return character >= ' ' && character <= '~';
}

void escape_for_terminal(struct text *out, const char *bytes, size_t length)
{
	for (size_t at = 0; at < length;) {
		bool plain = is_printable(bytes[at]) || bytes[at] == '\n' || bytes[at] == '\t';
		size_t safe =
			plain ? 1
			      : multibyte_length((const unsigned char *)bytes + at, length - at);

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
