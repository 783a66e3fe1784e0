/* print(): a value with its type and its members' names. Members that are zero are left out. */
#include <inttypes.h>

#include "output/escape.h"
#include "output/text/printer.h"

enum {
	COLUMN = 44,    /* where the probe's name ends */
	MAX_DEPTH = 64, /* damaged BTF can make a struct contain itself */
};

/* A struct's brace is closed by the next line, so that "..." follows the last member shown. */
struct print_walk {
	const struct printer *printer;
	const uint8_t *bytes;
	size_t size; /* how many bytes may be shown */
	int margin;
	int open; /* how many structs await their brace */
	bool cut, shows_zeros;
};

static void walk_value(struct print_walk *walk, const struct member *place, int depth);

static void indent(const struct print_walk *walk, int depth)
{
	text_repeat(walk->printer->out, ' ', walk->margin + depth);
}

static void end_line(const struct print_walk *walk, int depth)
{
	text_puts(walk->printer->out, depth ? ",\n" : "\n");
}

static void close_down_to(struct print_walk *walk, int depth)
{
	while (walk->open > depth) {
		indent(walk, --walk->open);
		text_putc(walk->printer->out, '}');
		end_line(walk, walk->open);
	}
}

static uint64_t bits_of(const struct member *place)
{
	return place->bit_size ?: place->type->size * 8;
}

uint64_t member_integer(const struct member *place, const uint8_t *bytes)
{
	const bool big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
	unsigned count = MIN(bits_of(place), 64);
	uint64_t number = 0;

	for (unsigned i = 0; i < count; i++) {
		uint64_t at = place->bit_offset + i;
		uint64_t bit = bytes[at / 8] >> (big_endian ? 7 - at % 8 : at % 8) & 1;

		number |= bit << (big_endian ? count - 1 - i : i);
	}
	if (place->type->is_signed && count && count < 64 && number >> (count - 1))
		number |= UINT64_MAX << count;
	return number;
}

static bool is_zero(const struct print_walk *walk, const struct member *place)
{
	size_t start = place->bit_offset / 8, end = MIN(start + place->type->size, walk->size);

	if (place->bit_size)
		return !member_integer(place, walk->bytes);
	while (start < end && !walk->bytes[start])
		start++;
	return start == end;
}

static bool has_parts(const struct type *type)
{
	return type->kind == TYPE_STRUCT || type->kind == TYPE_UNION || type->kind == TYPE_ARRAY;
}

/* Whether the place is past the bytes that may be shown. The first such place prints "...". */
static bool is_cut(struct print_walk *walk, const struct member *place, int depth)
{
	uint64_t needed = has_parts(place->type) || place->type->kind == TYPE_STRING
				  ? MIN(bits_of(place), 8)
				  : bits_of(place);

	if (!walk->cut && place->bit_offset + needed > walk->size * 8) {
		indent(walk, depth);
		text_puts(walk->printer->out, "...\n");
		walk->cut = true;
	}
	return walk->cut;
}

static bool is_character(const struct type *type)
{
	return type->kind == TYPE_INTEGER && type->size == 1 && !type->alias &&
	       !strcmp(type->name, "char");
}

static void print_enumerator(const struct printer *printer, const struct type *type, int64_t number)
{
	struct enumerator_list enumerators = type_enumerators(type);

	for (size_t i = 0; i < enumerators.count; i++) {
		if (enumerators.items[i].value == number) {
			print_text(printer, enumerators.items[i].name,
				   strlen(enumerators.items[i].name), 0);
			return;
		}
	}
	print_decimal(printer->out, number, type->is_signed, 0);
}

static void print_scalar(const struct printer *printer, const struct type *type, uint64_t number)
{
	if (type->kind == TYPE_POINTER)
		text_printf(printer->out, "0x%" PRIx64, number);
	else if (type->kind == TYPE_ENUM)
		print_enumerator(printer, type, (int64_t)number);
	else if (is_character(type) && number >= ' ' && number <= '~')
		text_printf(printer->out, "'%c'", (int)number);
	else
		print_decimal(printer->out, number, type->is_signed, 0);
}

void print_wide_integer(struct text *out, struct typed_value value)
{
	text_puts(out, "0x");
	for (size_t i = 0; i < value.size; i++) {
		size_t at = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? i : value.size - 1 - i;

		text_printf(out, "%02x", ((const uint8_t *)value.bytes)[at]);
	}
}

static void print_leaf(const struct print_walk *walk, const struct member *place)
{
	static const struct format_piece general = { .argument = FORMAT_FLOAT, .conversion = 'g' };
	const struct printer *printer = walk->printer;
	size_t start = place->bit_offset / 8;
	struct typed_value value = { place->type, walk->bytes + start,
				     MIN(place->type->size, walk->size - start) };

	if (value.type->kind == TYPE_STRING) {
		text_putc(printer->out, '"');
		escape_as_literal(printer->out, value.bytes, value_length(value));
		text_putc(printer->out, '"');
	} else if (value.type->kind == TYPE_FLOAT) {
		print_conversion(printer, &general, value);
	} else if (type_is_scalar(value.type) && bits_of(place) <= 64) {
		print_scalar(printer, value.type, member_integer(place, walk->bytes));
	} else {
		print_wide_integer(printer->out, value);
	}
}

static void walk_members(struct print_walk *walk, const struct member *place, int depth)
{
	struct member_list members = type_members(place->type);

	text_puts(walk->printer->out, " {\n");
	walk->open = depth + 1;
	for (size_t i = 0; i < members.count; i++) {
		struct member member = members.items[i];

		member.bit_offset += place->bit_offset;
		if (is_cut(walk, &member, depth + 1))
			return;
		if ((walk->shows_zeros && !depth) || !is_zero(walk, &member))
			walk_value(walk, &member, depth + 1);
	}
}

/* An array of characters ends at its NUL. */
static void walk_elements(struct print_walk *walk, const struct member *place, int depth)
{
	struct member element = { "", place->type->target, place->bit_offset };
	bool text = is_character(element.type);

	text_puts(walk->printer->out, " [\n");
	walk->open = depth + 1;
	for (uint64_t i = 0; i < place->type->count && element.type->size; i++) {
		if (text && (element.bit_offset / 8 >= walk->size || is_zero(walk, &element)))
			break;
		if (is_cut(walk, &element, depth + 1))
			break;
		walk_value(walk, &element, depth + 1);
		element.bit_offset += bits_of(&element);
	}
	close_down_to(walk, depth + 1);
	walk->open = depth;
	indent(walk, depth);
	text_putc(walk->printer->out, ']');
	end_line(walk, depth);
}

static const char *spelling(const struct printer *printer, const struct type *type)
{
	if (!type->name && !type->alias && (type->kind == TYPE_STRUCT || type->kind == TYPE_UNION))
		return type->kind == TYPE_STRUCT ? "struct" : "union";
	return type_spelling(printer->types, type);
}

static void walk_value(struct print_walk *walk, const struct member *place, int depth)
{
	const struct printer *printer = walk->printer;
	AUTO_FREE char *label =
		xasprintf("%s%s%s(%s)", *place->name ? "." : "", place->name,
			  *place->name ? " = " : "", spelling(printer, place->type));

	close_down_to(walk, depth);
	indent(walk, depth);
	print_text(printer, label, strlen(label), 0);
	if (!has_parts(place->type)) {
		print_leaf(walk, place);
		end_line(walk, depth);
	} else if (depth == MAX_DEPTH) {
		text_puts(printer->out, " ...\n");
	} else if (place->type->kind == TYPE_ARRAY) {
		walk_elements(walk, place, depth);
	} else {
		walk_members(walk, place, depth);
	}
}

void print_typed(const struct printer *printer, const struct action *action, const void *payload)
{
	struct typed_value value = field_value(&vec_last(&action->fields), payload);
	bool by_pointer = action->fields.count > 1;
	struct print_walk walk = { printer, value.bytes,
				   MIN(value.size, printer->options->printsize),
				   .shows_zeros = action->shows_zeros };
	struct member whole = { "", value.type };

	if (value.type->kind == TYPE_TRACE) {
		print_traced(printer, value);
		return;
	}
	/* A field widens a scalar to 8 bytes. */
	if (type_is_scalar(value.type) && __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)
		whole.bit_offset = 64 - bits_of(&whole);
	if (by_pointer)
		text_printf(printer->out, "0x%" PRIx64 " = *",
			    (uint64_t)field_integer(action->fields.items, payload));
	if (by_pointer || (has_parts(value.type) && !printer->options->quiet)) {
		text_putc(printer->out, '\n');
		walk.margin = COLUMN;
	}
	if (!is_cut(&walk, &whole, 0))
		walk_value(&walk, &whole, 0);
	close_down_to(&walk, 0);
}
