/* The conversions of printf() and its kin. */
#include <arpa/inet.h>
#include <inttypes.h>
#include <netdb.h>
#include <time.h>
#include <wchar.h>

#include "output/escape.h"
#include "output/text/printer.h"

enum {
	NANOSECONDS = 1000000000,
	MAX_DIGITS = 32, /* 22 in octal, or 20 and 6 commas */
};

static int signed_width(const struct format_piece *piece)
{
	return piece->left ? -piece->width : piece->width;
}

/* D's %d follows the type of its argument, unless a size such as %ld names another. */
static bool converts_as_signed(const struct format_piece *piece, const struct type *type)
{
	return piece->conversion == 'i' ||
	       (piece->conversion == 'd' && (type->is_signed || piece->size));
}

/* The integer at its own width: %x of an int is never more than 8 digits. */
static uint64_t narrowed(const struct format_piece *piece, struct typed_value value, bool is_signed)
{
	unsigned size = MIN(MIN(value.type->size, 8), piece->size ?: 8U);
	unsigned unused_bits = 64 - 8 * size;
	uint64_t shifted = (uint64_t)value_integer(value) << unused_bits;

	if (is_signed && (value.type->is_signed || piece->size <= value.type->size))
		return (uint64_t)((int64_t)shifted >> unused_bits);
	return shifted >> unused_bits;
}

/* Writes backwards from `end`, and returns the first digit. */
static char *spell_digits(const struct format_piece *piece, uint64_t number, char *end)
{
	const char *digits = piece->conversion == 'X' ? "0123456789ABCDEF" : "0123456789abcdef";
	unsigned bits = piece->conversion == 'o' ? 3 : strchr("xXp", piece->conversion) ? 4 : 0;

	for (unsigned count = 0; number || !count; count++) {
		if (piece->grouped && !bits && count && count % 3 == 0)
			*--end = ',';
		*--end = digits[bits ? number & ((1U << bits) - 1) : number % 10];
		number = bits ? number >> bits : number / 10;
	}
	return end;
}

static const char *integer_prefix(const struct format_piece *piece, uint64_t bits, bool is_signed)
{
	if (is_signed && (int64_t)bits < 0)
		return "-";
	if (is_signed)
		return piece->plus ? "+" : piece->space ? " " : "";
	if (piece->alternate && bits && strchr("xXp", piece->conversion))
		return piece->conversion == 'X' ? "0X" : "0x";
	return "";
}

static void convert_decorated(struct text *out, const struct format_piece *piece, uint64_t bits,
			      bool is_signed)
{
	char buffer[MAX_DIGITS], *end = buffer + sizeof(buffer);
	const char *prefix = integer_prefix(piece, bits, is_signed);
	const char *digits = spell_digits(piece, *prefix == '-' ? -bits : bits, end);
	int length = (int)(end - digits), least = piece->precision;
	size_t start = out->length;

	if (piece->zero && !piece->left && !piece->precision)
		least = piece->width - (int)strlen(prefix);
	if (piece->alternate && piece->conversion == 'o' && bits)
		least = MAX(least, length + 1);
	text_puts(out, prefix);
	text_repeat(out, '0', MAX(least - length, 0));
	text_append(out, digits, length);
	print_padding(out, start, signed_width(piece));
}

static void convert_integer(struct text *out, const struct format_piece *piece,
			    struct typed_value value)
{
	bool is_signed = converts_as_signed(piece, value.type);
	bool decimal = is_signed || piece->conversion == 'd' || piece->conversion == 'u';
	uint64_t bits = narrowed(piece, value, is_signed);

	if (decimal && (piece->plain || !(piece->precision || piece->zero || piece->plus ||
					  piece->space || piece->grouped)))
		print_decimal(out, bits, is_signed, signed_width(piece));
	else
		convert_decorated(out, piece, bits, is_signed);
}

static long double float_value(struct typed_value value)
{
	union {
		float single;
		double twice;
		long double extended;
	} number = { .extended = 0 };

	memcpy(&number, value.bytes, MIN(value.size, sizeof(number)));
	if (value.type->size == sizeof(float))
		return number.single;
	return value.type->size == sizeof(double) ? number.twice : number.extended;
}

static void convert_float(struct text *out, const struct format_piece *piece,
			  struct typed_value value)
{
	AUTO_FREE char *format =
		xasprintf("%%%s%s%s%s*.*L%c", piece->zero ? "0" : "", piece->plus ? "+" : "",
			  piece->space ? " " : "", piece->alternate ? "#" : "", piece->conversion);

	text_printf(out, format, signed_width(piece), piece->precision ?: -1, float_value(value));
}

static void put_utf8(struct text *out, uint32_t code)
{
	if (code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		code = 0xfffd;

	int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	text_putc(out, (char)(following ? 0xff80U >> following | code >> 6 * following : code));
	while (following--)
		text_putc(out, (char)(0x80 | (code >> 6 * following & 0x3f)));
}

static void spell_wide_string(struct text *out, struct typed_value value)
{
	const wchar_t *characters = value.bytes;

	for (size_t i = 0; i < value.size / sizeof(wchar_t) && characters[i]; i++)
		put_utf8(out, characters[i]);
}

static void spell_time(struct text *out, const char *format, struct typed_value value)
{
	time_t seconds = value.type->is_signed
				 ? value_integer(value) / NANOSECONDS
				 : (time_t)((uint64_t)value_integer(value) / NANOSECONDS);
	char spelt[64];
	struct tm parts;

	if (localtime_r(&seconds, &parts))
		text_append(out, spelt, strftime(spelt, sizeof(spelt), format, &parts));
}

static void spell_port(struct text *out, uint16_t port)
{
	const struct servent *service = getservbyport(htons(port), NULL);

	if (service)
		text_puts(out, service->s_name);
	else
		print_decimal(out, port, false, 0);
}

/* An IP address becomes its host's name, if it has one. */
static void spell_host(struct text *out, struct typed_value value)
{
	AUTO_FREE char *address = allocated(strndup(value.bytes, value.size));
	struct addrinfo *found = NULL;
	char host[NI_MAXHOST];
	bool named = !getaddrinfo(address, NULL, &(struct addrinfo){ .ai_flags = AI_NUMERICHOST },
				  &found) &&
		     !getnameinfo(found->ai_addr, found->ai_addrlen, host, sizeof(host), NULL, 0,
				  NI_NAMEREQD);

	text_puts(out, named ? host : address);
	if (found)
		freeaddrinfo(found);
}

static void spell_address(struct names *names, struct text *out, const struct format_piece *piece,
			  struct typed_value value)
{
	if (value.type->kind == TYPE_TRACE)
		text_puts(out, names_describe(names, value.type, value.bytes));
	else if (piece->conversion == 'a')
		frame_print(names->symbolizer, kernel_frame(value_integer(value), false),
			    FORM_ADDRESS, out);
	else
		text_printf(out, "0x%" PRIx64, (uint64_t)value_integer(value));
}

/* The conversions that make some text and then treat it as %s would. */
static void spell(struct names *names, struct text *out, const struct format_piece *piece,
		  struct typed_value value)
{
	switch (piece->conversion) {
	case 'c':
		if (piece->wide)
			put_utf8(out, (uint32_t)value_integer(value));
		else
			text_putc(out, (char)value_integer(value));
		break;
	case 'C':
		escape_as_literal(out, &(char){ (char)value_integer(value) }, 1);
		break;
	case 'S':
		escape_as_literal(out, value.bytes, value_length(value));
		break;
	case 's':
		spell_wide_string(out, value);
		break;
	case 'Y':
		spell_time(out, "%Y %b %e %T", value);
		break;
	case 'T':
		spell_time(out, "%a, %d %b %Y %T %Z", value);
		break;
	case 'P':
		spell_port(out, (uint16_t)value_integer(value));
		break;
	case 'I':
		spell_host(out, value);
		break;
	default:
		spell_address(names, out, piece, value);
	}
}

static void convert_text(const struct printer *printer, const struct format_piece *piece,
			 const char *bytes, size_t length)
{
	print_text(printer, bytes,
		   piece->precision ? MIN(length, (size_t)piece->precision) : length,
		   signed_width(piece));
}

static void convert_spelt(const struct printer *printer, const struct format_piece *piece,
			  struct typed_value value)
{
	CLEANUP(text_free) struct text spelt = { 0 };

	spell(printer->names, &spelt, piece, value);
	convert_text(printer, piece, text_string(&spelt), spelt.length);
}

void print_conversion(const struct printer *printer, const struct format_piece *piece,
		      struct typed_value value)
{
	if (piece_is_integer(piece))
		convert_integer(printer->out, piece, value);
	else if (piece->conversion == 's' && piece->argument == FORMAT_STRING)
		convert_text(printer, piece, value.bytes, value_length(value));
	else if (piece->argument == FORMAT_FLOAT)
		convert_float(printer->out, piece, value);
	else if (piece->argument != FORMAT_STACK)
		convert_spelt(printer, piece, value);
	else if (piece->left) /* %-8k indents the frames by 8 */
		print_stack(printer, value, piece->width, 0);
	else
		print_stack(printer, value, 0, piece->width);
}

static int take_amount(struct format_arguments *arguments)
{
	int64_t amount = field_integer(arguments->next++, arguments->payload);

	return (int)MAX(MIN(amount, FORMAT_MAX_WIDTH), -FORMAT_MAX_WIDTH);
}

struct format_piece piece_resolve(const struct format_piece *piece,
				  struct format_arguments *arguments)
{
	struct format_piece resolved = *piece;

	if (piece->width_argument) {
		int width = take_amount(arguments);

		resolved.left |= width < 0;
		resolved.width = abs(width);
	}
	if (piece->precision_argument) {
		int precision = take_amount(arguments);

		resolved.precision = MAX(precision, 0);
	}
	return resolved;
}

void print_argument(const struct printer *printer, const struct format_piece *piece,
		    struct format_arguments *arguments)
{
	struct format_piece resolved;

	if (piece->width_argument || piece->precision_argument) {
		resolved = piece_resolve(piece, arguments);
		piece = &resolved;
	}
	print_conversion(printer, piece, field_value(arguments->next++, arguments->payload));
}

void print_formatted(const struct printer *printer, const struct action *action,
		     const void *payload)
{
	struct format_arguments arguments = { action->fields.items, payload };

	vec_for_each(piece, &action->format->pieces) {
		text_append(printer->out, piece->text, piece->text_length);
		if (piece->argument != FORMAT_NOTHING)
			print_argument(printer, piece, &arguments);
	}
}
