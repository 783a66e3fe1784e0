/* The smallest pieces of output. */
#include "output/escape.h"
#include "output/text/printer.h"

enum {
	MAX_DECIMAL_LENGTH = 20,
	BYTES_PER_ROW = 16,
};

#define TEN_PAIRS(d) d "0" d "1" d "2" d "3" d "4" d "5" d "6" d "7" d "8" d "9"

/* Millions of these are printed each second: printf() would cost more than the probe does. */
void print_decimal(struct text *out, uint64_t bits, bool is_signed, int width)
{
	static const char pairs[] =
		TEN_PAIRS("0") TEN_PAIRS("1") TEN_PAIRS("2") TEN_PAIRS("3") TEN_PAIRS("4")
			TEN_PAIRS("5") TEN_PAIRS("6") TEN_PAIRS("7") TEN_PAIRS("8") TEN_PAIRS("9");
	char digits[MAX_DECIMAL_LENGTH], *const end = digits + sizeof(digits), *first = end;
	bool negative = is_signed && (int64_t)bits < 0;
	uint64_t rest = negative ? -bits : bits;

	for (; rest >= 10; rest /= 100)
		first = memcpy(first - 2, &pairs[rest % 100 * 2], 2);
	if (rest || first == end)
		*--first = (char)('0' + rest);
	if (negative)
		*--first = '-';

	int length = (int)(end - first);

	if (width > length)
		text_repeat(out, ' ', width - length);
	text_append(out, first, length);
	if (-width > length)
		text_repeat(out, ' ', -width - length);
}

void print_padding(struct text *out, size_t start, int width)
{
	size_t length = out->length - start;

	if (length >= (size_t)abs(width))
		return;

	size_t missing = abs(width) - length;

	text_repeat(out, ' ', missing);
	if (width > 0) {
		memmove(out->bytes + start + missing, out->bytes + start, length);
		memset(out->bytes + start, ' ', missing);
	}
}

void print_text(const struct printer *printer, const char *bytes, size_t length, int width)
{
	size_t start = printer->out->length;

	if (printer->escape)
		escape_for_terminal(printer->out, bytes, length);
	else
		text_append(printer->out, bytes, length);
	print_padding(printer->out, start, width);
}

void print_hex_dump(struct text *out, const void *bytes, size_t size)
{
	text_puts(out, "\n             0  1  2  3  4  5  6  7  8  9  a  b  c  d  e  f"
		       "  0123456789abcdef\n");
	for (size_t offset = 0; offset < size; offset += BYTES_PER_ROW) {
		const unsigned char *row = (const unsigned char *)bytes + offset;
		size_t count = MIN(size - offset, BYTES_PER_ROW);

		text_printf(out, "     %5zx:", offset);
		for (size_t i = 0; i < count; i++)
			text_printf(out, " %02x", row[i]);
		text_repeat(out, ' ', 3 * (BYTES_PER_ROW - count) + 2);
		for (size_t i = 0; i < count; i++)
			text_putc(out, row[i] >= ' ' && row[i] <= '~' ? (char)row[i] : '.');
		text_putc(out, '\n');
	}
}

void print_stack(const struct printer *printer, struct typed_value stack, int indent, int width)
{
	const char *frames = names_describe(printer->names, stack.type, stack.bytes);

	text_putc(printer->out, '\n');
	while (*frames) {
		size_t length = strchrnul(frames, '\n') - frames;

		text_repeat(printer->out, ' ', indent);
		print_text(printer, frames, length, width);
		text_putc(printer->out, '\n');
		frames += length + (frames[length] != '\0');
	}
}
