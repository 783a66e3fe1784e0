#include "base/utf8.h"

#define REPLACEMENT "\xef\xbf\xbd"

size_t utf8_printable_length(const char *bytes, size_t left)
{
	static const uint32_t least[] = { [2] = 0xa0, [3] = 0x800, [4] = 0x10000 };
	unsigned char lead = bytes[0];
	size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
	uint32_t code = lead & (0x7f >> length);

	if (lead < 0xc0 || lead > 0xf4 || length > left)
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

size_t utf8_put_safely(struct text *out, const char *bytes, size_t left)
{
	size_t length = utf8_printable_length(bytes, left);

	if (length && strncmp(bytes, REPLACEMENT, length)) {
		text_append(out, bytes, length);
		return length;
	}
	text_printf(out, REPLACEMENT "%02x", (unsigned char)*bytes);
	return 1;
}
