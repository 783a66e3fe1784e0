/* Integer, character and string constants. */
#include <ctype.h>

#include "lang/lexer.h"

struct number_literal {
	uint64_t value;
	unsigned base;
	bool is_unsigned;
	unsigned longs;
	bool overflows;
	const char *bad_digit;
	const char *end;
};

static unsigned digit_value(char digit)
{
	return isdigit((uint8_t)digit) ? digit - '0' : tolower((uint8_t)digit) - 'a' + 10;
}

static void scan_suffix(struct number_literal *number)
{
	for (;; number->end++) {
		int letter = tolower((uint8_t)*number->end);

		if (letter == 'u' && !number->is_unsigned)
			number->is_unsigned = true;
		else if (letter == 'l' && number->longs < 2)
			number->longs++;
		else
			return;
	}
}

static struct number_literal scan_number(const char *at)
{
	struct number_literal number = { .base = at[0] == '0' ? 8 : 10 };

	if (at[0] == '0' && tolower((uint8_t)at[1]) == 'x' && isxdigit((uint8_t)at[2])) {
		number.base = 16;
		at += 2;
	}
	for (; number.base == 16 ? isxdigit((uint8_t)*at) : isdigit((uint8_t)*at); at++) {
		if (digit_value(*at) >= number.base && !number.bad_digit)
			number.bad_digit = at;
		number.overflows |=
			__builtin_mul_overflow(number.value, number.base, &number.value);
		number.overflows |=
			__builtin_add_overflow(number.value, digit_value(*at), &number.value);
	}
	number.end = at;
	scan_suffix(&number);
	return number;
}

/* The first type that holds the value, as in C; NULL if none does. */
static const struct type *type_of(const struct number_literal *number)
{
	bool may_be_signed = !number->is_unsigned;
	bool may_be_unsigned = number->is_unsigned || number->base != 10;

	if (number->overflows)
		return NULL;
	if (!number->longs && may_be_signed && number->value <= INT32_MAX)
		return type_integer(4, true);
	if (!number->longs && may_be_unsigned && number->value <= UINT32_MAX)
		return type_integer(4, false);

	bool is_signed = may_be_signed && number->value <= INT64_MAX;

	if (!is_signed && !may_be_unsigned)
		return NULL;
	return number->longs == 2 ? type_long_long(is_signed) : type_integer(8, is_signed);
}

static bool continues_as_float(const char *at)
{
	if (tolower((uint8_t)at[0]) == 'e')
		return isdigit((uint8_t)at[1 + (at[1] == '+' || at[1] == '-')]);
	return at[0] == '.';
}

void lex_number(struct lexer *lexer, struct token *token)
{
	const char *at = lexer->next;
	struct number_literal number = scan_number(at);
	int length = (int)(number.end - at);

	lexer->next = number.end;
	token->kind = TOKEN_INTEGER;
	token->integer = number.value;
	token->type = type_of(&number);
	if (continues_as_float(number.end))
		lexer_fail(lexer, at, "D_SYNTAX", "D has no floating-point constants");
	else if (number.bad_digit)
		lexer_fail(lexer, number.bad_digit, "D_INT_DIGIT",
			   "%.*s starts with 0, so it is octal and cannot hold the digit %c",
			   length, at, *number.bad_digit);
	else if (!token->type)
		lexer_fail(lexer, at, "D_INT_OFLOW", "%.*s is too large for %s", length, at,
			   number.overflows ? "any integer type" : "a signed type; end it with U");
}

bool integer_from_text(const char *text, struct token *token)
{
	const char *digits = text + (text[0] == '-' || text[0] == '+');
	struct number_literal number = scan_number(digits);

	number.is_unsigned |= number.value > INT64_MAX && text[0] != '-';
	if (!isdigit((uint8_t)digits[0]) || *number.end || number.bad_digit || !type_of(&number))
		return false;
	token->kind = TOKEN_INTEGER;
	token->type = type_of(&number);
	token->integer = text[0] == '-' ? -number.value : number.value;
	return true;
}

static char numeric_escape(const char **at, const char *end, unsigned base, unsigned most_digits)
{
	unsigned value = 0;

	for (; most_digits && *at < end && isxdigit((uint8_t) * *at) && digit_value(**at) < base;
	     most_digits--)
		value = value * base + digit_value(*(*at)++);
	return (char)value;
}

static const char letters[] = "abfnrtv\"\\", meanings[] = "\a\b\f\n\r\t\v\"\\";

/* As in DTrace, a backslash before anything else is kept. That goes for \' and \? as well. */
static bool starts_escape(const char *text)
{
	return strchr(letters, *text) || strchr("01234567\n", *text) ||
	       (*text == 'x' && isxdigit((uint8_t)text[1]));
}

char *unescape(struct arena *arena, const char *text, size_t *length)
{

	const char *end = text + *length;
	char *start = arena_alloc(arena, *length + 1), *out = start;

	while (text < end) {
		char character = *text++;

		if (character != '\\' || text == end || !starts_escape(text)) {
			*out++ = character;
		} else if (strchr(letters, *text)) {
			*out++ = meanings[strchr(letters, *text++) - letters];
		} else if (*text >= '0' && *text <= '7') {
			*out++ = numeric_escape(&text, end, 8, 3);
		} else if (*text++ == 'x') {
			*out++ = numeric_escape(&text, end, 16, UINT32_MAX);
		}
	}
	*length = out - start;
	return start;
}

static void make_character(struct lexer *lexer, struct token *token, size_t length)
{
	struct number_literal number = { .base = 16 };

	if (!length)
		lexer_fail(lexer, token->loc.at, "D_CHR_NULL", "this character constant is empty");
	if (length > sizeof(number.value))
		lexer_fail(
			lexer, token->loc.at, "D_CHR_OFLOW",
			"a character constant holds at most 8 bytes; a string takes double quotes");
	for (size_t i = 0; i < length; i++)
		number.value = number.value << 8 | (uint8_t)token->text[i];
	token->kind = TOKEN_INTEGER;
	token->type = type_of(&number);
	token->integer = length == 1 ? (uint64_t)(int8_t)number.value : number.value;
}

static void refuse_unclosed(struct lexer *lexer, const char *start, const char *end)
{
	bool is_string = *start == '"';
	const char *closing = is_string ? "\u201d" : "\u2019";
	const char *lookalike = memmem(start, end - start, closing, strlen(closing));
	const char *tag = is_string ? "D_STR_NL" : "D_CHR_NL";

	if (lookalike)
		lexer_fail(lexer, lookalike, tag,
			   "%s is a typographic quote; type a plain %c instead", closing, *start);
	lexer_fail(lexer, start, tag, "this %s does not end on its line",
		   is_string ? "string" : "character constant");
}

void lex_quoted(struct lexer *lexer, struct token *token)
{
	const char *start = lexer->next, *end = start + 1;

	while (*end && *end != *start && *end != '\n')
		end += end[0] == '\\' && end[1] ? 2 : 1;
	if (*end != *start) {
		refuse_unclosed(lexer, start, end);
		return;
	}

	size_t length = end - start - 1;

	lexer->next = end + 1;
	token->kind = TOKEN_STRING;
	token->text = unescape(&lexer->session->arena, start + 1, &length);
	if (*start == '\'')
		make_character(lexer, token, length);
}
