/* Values that have no format: those of trace(), and the keys of an aggregation. */
#include "output/text/printer.h"

enum {
	TRACED_STRING_WIDTH = 33,
	KEY_WIDTH = 50,
};

/* An array counts as a string if it is printable up to a NUL, and has only NULs after that. */
static bool looks_like_text(struct typed_value value)
{
	const unsigned char *bytes = value.bytes;
	size_t length = value_length(value);

	if (value.type->kind == TYPE_STRING)
		return true;
	if (value.type->kind != TYPE_ARRAY || value.type->target->size != 1 || !length)
		return false;
	for (size_t i = 0; i < value.size; i++) {
		bool printable = (bytes[i] >= ' ' && bytes[i] <= '~') ||
				 (bytes[i] >= '\a' && bytes[i] <= '\r');

		if (i < length ? !printable : bytes[i])
			return false;
	}
	return true;
}

/* A string is shown at its type's full size, with zeros for whatever lay behind its end. */
static void print_raw(struct text *out, struct typed_value value)
{
	AUTO_FREE char *bytes = xcalloc(1, value.type->size + 1);

	memcpy(bytes, value.bytes,
	       value.type->kind == TYPE_STRING ? value_length(value) : value.size);
	print_hex_dump(out, bytes, value.type->size);
}

static void print_column(const struct printer *printer, const char *text, size_t length, int width)
{
	if (width)
		text_puts(printer->out, "  ");
	print_text(printer, text, length, -width);
}

/* `width` is that of a string's column, or 0 for the string alone. */
static void print_nonscalar(const struct printer *printer, struct typed_value value, int width)
{
	if (type_is_stack(value.type)) {
		print_stack(printer, value, (int)printer->options->stackindent, 0);
	} else if (value.type->kind == TYPE_TRACE) {
		const char *name = names_describe(printer->names, value.type, value.bytes);

		print_column(printer, name, strlen(name), KEY_WIDTH);
	} else if (looks_like_text(value) && !printer->options->rawbytes) {
		print_column(printer, value.bytes, value_length(value), width);
	} else {
		print_raw(printer->out, value);
	}
}

void print_traced(const struct printer *printer, struct typed_value value)
{
	int widths[] = { [1] = 3, [2] = 5, [4] = 10, [8] = value.type->is_signed ? 19 : 20 };
	bool quiet = printer->options->quiet;

	if (!type_is_scalar(value.type)) {
		print_nonscalar(printer, value, quiet ? 0 : TRACED_STRING_WIDTH);
		return;
	}
	if (!quiet)
		text_putc(printer->out, ' ');
	print_decimal(printer->out, value_integer(value), value.type->is_signed,
		      quiet ? 0 : widths[MIN(value.type->size, 8)]);
}

/* Whatever its type, DTrace shows a key of 1 or 2 bytes as unsigned, and a wider one as signed. */
void print_key(const struct printer *printer, struct typed_value key)
{
	if (!type_is_scalar(key.type)) {
		print_nonscalar(printer, key, KEY_WIDTH);
		return;
	}

	int64_t number = value_integer(key);

	text_putc(printer->out, ' ');
	if (key.type->size == 1)
		print_decimal(printer->out, (uint8_t)number, false, 3);
	else if (key.type->size == 2)
		print_decimal(printer->out, (uint16_t)number, false, 5);
	else if (key.type->size == 4)
		print_decimal(printer->out, (int32_t)number, true, 8);
	else
		print_decimal(printer->out, number, true, 16);
}
