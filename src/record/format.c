#include "record/format.h"

#include <ctype.h>

#include "base/text.h"

enum {
	POINTER_WIDTH = 16, /* what `?` stands for */
};

static const struct format_conversion {
	const char *letters;
	const char *prefixes; /* the size prefixes allowed, each between spaces */
	enum format_argument argument;
} conversions[] = {
	{ "diu", " hh h l ll ", FORMAT_INTEGER },
	{ "oxX", " hh h l ll ", FORMAT_SCALAR },
	{ "c", " l w ", FORMAT_INTEGER },
	{ "CPTY", "", FORMAT_INTEGER },
	{ "p", "", FORMAT_SCALAR },
	{ "eEfgG", " l L ", FORMAT_FLOAT },
	{ "s", " l w ", FORMAT_STRING },
	{ "SI", "", FORMAT_STRING },
	{ "a", "", FORMAT_ADDRESS },
	{ "A", "", FORMAT_USER_ADDRESS },
	{ "k", "", FORMAT_STACK },
};

static bool parse_flag(char character, struct format_piece *piece)
{
	static const char names[] = "@-0+ #'";
	bool *const flags[] = { &piece->aggregated, &piece->left,      &piece->zero,   &piece->plus,
				&piece->space,      &piece->alternate, &piece->grouped };
	const char *name = character ? strchr(names, character) : NULL;

	if (name)
		*flags[name - names] = true;
	return name;
}

/* amount: digits | '*' | '?' */
static struct error *parse_amount(const char **at, const char *what, int *amount, bool *argument)
{
	if (**at == '*' || **at == '?') {
		if (*argument)
			return error_new("has more than one '*' for its %s", what);
		if (*(*at)++ == '*')
			*argument = true;
		else
			*amount = POINTER_WIDTH;
		return NULL;
	}
	for (*amount = 0; isdigit((unsigned char)**at); (*at)++) {
		*amount = *amount * 10 + **at - '0';
		if (*amount > FORMAT_MAX_WIDTH)
			return error_new("has a %s above the limit of %d", what, FORMAT_MAX_WIDTH);
	}
	return NULL;
}

/* modifiers: (flag | amount | '.')*; D, unlike C, takes flags anywhere, as in %8@d. */
static struct error *parse_modifiers(const char **at, struct format_piece *piece)
{
	for (bool dotted = false;;) {
		char next = **at;
		bool amount = next == '*' || next == '?' ||
			      (isdigit((unsigned char)next) && (dotted || next != '0'));

		if (amount && dotted) {
			TRY(parse_amount(at, "precision", &piece->precision,
					 &piece->precision_argument));
		} else if (amount) {
			TRY(parse_amount(at, "width", &piece->width, &piece->width_argument));
		} else if (next == '.' && dotted) {
			return error_new("has more than one '.'");
		} else if (next == '$') {
			return error_new("names an argument by position (%%n$), which D cannot do");
		} else if (next == '.' || parse_flag(next, piece)) {
			dotted |= next == '.';
			(*at)++;
		} else {
			return NULL;
		}
	}
}

static void apply_prefix(struct format_piece *piece, const char *prefix, size_t length)
{
	if (piece->conversion == 's')
		piece->argument = FORMAT_WIDE;
	else if (piece->conversion == 'c')
		piece->wide = true;
	else if (piece->argument != FORMAT_FLOAT)
		piece->size = *prefix == 'l' ? 8 : 3 - length;
}

/* name: ('h' | 'l' | 'L' | 'w')* letter */
static struct error *parse_name(const char **at, struct format_piece *piece)
{
	const char *prefix = *at;
	int length = (int)strspn(prefix, "hlLw");
	AUTO_FREE char *spaced = xasprintf(" %.*s ", length, prefix);

	piece->conversion = prefix[length];
	if (!piece->conversion)
		return error_new("is cut short by the end of the format");
	if (piece->conversion == '%')
		return error_new("is %%%%, which takes no flags, width or precision");
	for (size_t i = 0; i < ARRAY_SIZE(conversions); i++) {
		if (!strchr(conversions[i].letters, piece->conversion) ||
		    (length && !strstr(conversions[i].prefixes, spaced)))
			continue;
		piece->argument = conversions[i].argument;
		if (length)
			apply_prefix(piece, prefix, length);
		*at += length + 1;
		return NULL;
	}
	return error_new("is undefined: %%%.*s",
			 length + (isgraph((unsigned char)piece->conversion) != 0), prefix);
}

/* conversion: '%' modifiers name */
static struct error *parse_conversion(struct arena *arena, const char **at,
				      struct format_piece *piece)
{
	const char *start = (*at)++;

	TRY(parse_modifiers(at, piece));
	piece->plain = *at - start == 1 + piece->aggregated;
	TRY(parse_name(at, piece));
	piece->spelling = arena_strndup(arena, start, *at - start);
	return NULL;
}

/* text: (character | '%%')* */
static void parse_text(struct arena *arena, const char **at, struct format_piece *piece)
{
	struct text text = { 0 };

	for (; **at && (**at != '%' || (*at)[1] == '%'); *at += 1 + (**at == '%'))
		text_putc(&text, **at);
	piece->text = arena_strdup(arena, text_string(&text));
	piece->text_length = text.length;
	text_free(&text);
}

static struct error *in_conversion(struct error *cause, size_t number)
{
	struct error *error = error_new("conversion #%zu of the format %s", number, cause->message);

	error_free(cause);
	return error;
}

/* format: (text conversion)* text */
struct error *format_parse(struct arena *arena, const char *source, const struct format **format)
{
	struct format *parsed = ARENA_NEW(arena, struct format, arena_strdup(arena, source));

	for (const char *at = source; *at;) {
		struct format_piece piece = { 0 };

		parse_text(arena, &at, &piece);

		struct error *error = *at ? parse_conversion(arena, &at, &piece) : NULL;

		if (error)
			return in_conversion(error, parsed->pieces.count + 1);
		vec_push_in(arena, &parsed->pieces, piece);
	}
	*format = parsed;
	return NULL;
}

static bool is_array_of(const struct type *type, uint64_t element_size)
{
	return type->kind == TYPE_ARRAY && type->target->kind == TYPE_INTEGER &&
	       type->target->size == element_size;
}

static bool is_trace(const struct type *type, enum trace_form form)
{
	return type->kind == TYPE_TRACE && type->form == form;
}

bool format_accepts(const struct format_piece *piece, const struct type *type)
{
	switch (piece->argument) {
	case FORMAT_NOTHING:
		break;
	case FORMAT_INTEGER:
		return type_is_integer(type);
	case FORMAT_SCALAR:
		return type_is_scalar(type);
	case FORMAT_FLOAT:
		return type->kind == TYPE_FLOAT;
	case FORMAT_STRING:
		return type->kind == TYPE_STRING || is_array_of(type, 1);
	case FORMAT_WIDE:
		return is_array_of(type, sizeof(wchar_t));
	case FORMAT_ADDRESS:
		return type_is_scalar(type) || is_trace(type, TRACE_SYMBOL) ||
		       is_trace(type, TRACE_MODULE);
	case FORMAT_USER_ADDRESS:
		return type_is_scalar(type) || is_trace(type, TRACE_USER_SYMBOL) ||
		       is_trace(type, TRACE_USER_MODULE) || is_trace(type, TRACE_USER_ADDRESS);
	case FORMAT_STACK:
		return is_trace(type, TRACE_STACK) || is_trace(type, TRACE_USER_STACK) ||
		       is_trace(type, TRACE_BRANCHES);
	}
	return false;
}

const char *format_wanted(const struct format_piece *piece)
{
	static const char *const wanted[] = {
		[FORMAT_NOTHING] = "nothing",
		[FORMAT_INTEGER] = "an integer",
		[FORMAT_SCALAR] = "an integer or a pointer",
		[FORMAT_FLOAT] = "a floating-point number",
		[FORMAT_STRING] = "a string or an array of char",
		[FORMAT_WIDE] = "an array of wchar_t",
		[FORMAT_ADDRESS] = "an address or a kernel symbol",
		[FORMAT_USER_ADDRESS] = "an address or a user symbol",
		[FORMAT_STACK] = "a stack",
	};

	return wanted[piece->argument];
}
