/* Evaluates a C condition on integers, some of which may be unknown. */
#include <ctype.h>

#include "command/why/source_test.h"

enum {
	MAX_NESTING = 64
};

struct condition_parser {
	const char *next;
	name_reader *read;
	void *context;
	unsigned depth;
	bool failed;
};

/* Longer ones come first. */
static const struct binary {
	const char *text;
	int precedence;
} operators[] = {
	{ "||", 1 }, { "&&", 2 }, { "==", 6 }, { "!=", 6 }, { "<<", 8 }, { ">>", 8 },
	{ "<=", 7 }, { ">=", 7 }, { "|", 3 },  { "^", 4 },  { "&", 5 },  { "<", 7 },
	{ ">", 7 },  { "+", 9 },  { "-", 9 },  { "*", 10 }, { "/", 10 }, { "%", 10 },
};

static const struct c_integer unknown;

static struct c_integer parse_binary(struct condition_parser *parser, int lowest);

static bool take(struct condition_parser *parser, const char *text)
{
	parser->next += strspn(parser->next, " ");
	if (strncmp(parser->next, text, strlen(text)))
		return false;
	parser->next += strlen(text);
	return true;
}

static struct c_integer typed_as(struct c_integer type, uint64_t bits)
{
	type.bits = type.is_wide       ? bits
		    : type.is_unsigned ? (uint32_t)bits
				       : (uint64_t)(int32_t)bits;
	return type;
}

static struct c_integer truth(bool is_true)
{
	return (struct c_integer){ true, .bits = is_true };
}

static struct c_integer parse_literal(struct condition_parser *parser)
{
	char *suffix;
	uint64_t bits = strtoull(parser->next, &suffix, 0);
	size_t length = strspn(suffix, "uUlL");
	bool is_wide = bits > (*parser->next == '0' ? UINT32_MAX : INT32_MAX) ||
		       strcspn(suffix, "lL") < length;

	parser->next = suffix + length;
	return (struct c_integer){ true, is_wide,
				   strcspn(suffix, "uU") < length ||
					   bits > (is_wide ? INT64_MAX : INT32_MAX),
				   bits };
}

/* name: [*] identifier(.member | [index])* | identifier(arguments) | identifier[expression] */
static struct c_integer parse_name(struct condition_parser *parser)
{
	const char *name = parser->next;
	size_t length = (*name == '*') + access_length(name + (*name == '*'));
	bool is_hint = !strncmp(name, "likely(", strlen("likely(")) ||
		       !strncmp(name, "unlikely(", strlen("unlikely("));

	parser->next += length;
	parser->failed |= !length;
	if (is_hint)
		return parse_binary(parser, INT8_MAX);
	if (!take(parser, "(") && !take(parser, "[")) {
		if (length == strlen("NULL") && !strncmp(name, "NULL", length))
			return truth(false);
		return parser->read(parser->context, name, length);
	}
	for (int depth = 1; depth && *parser->next; parser->next++)
		depth += !!strchr("([", *parser->next) - !!strchr(")]", *parser->next);
	return unknown;
}

/* unary: (! | ~ | -) unary | (expression) | literal | name */
static struct c_integer parse_unary(struct condition_parser *parser)
{
	struct c_integer value;

	if (take(parser, "!")) {
		value = parse_binary(parser, INT8_MAX);
		return value.is_known ? truth(!value.bits) : unknown;
	}
	if (take(parser, "~") || take(parser, "-")) {
		bool negates = parser->next[-1] == '-';

		parser->failed |= *parser->next == '-';
		value = parse_binary(parser, INT8_MAX);
		return typed_as(value, ~value.bits + negates);
	}
	if (!take(parser, "("))
		return isdigit((unsigned char)*parser->next) ? parse_literal(parser)
							     : parse_name(parser);
	value = parse_binary(parser, 0);
	parser->failed |= !take(parser, ")");
	return value;
}

/* One known operand can decide && or ||. */
static struct c_integer combine_logical(bool is_or, struct c_integer left, struct c_integer right)
{
	if ((left.is_known && !!left.bits == is_or) || (right.is_known && !!right.bits == is_or))
		return truth(is_or);
	return left.is_known && right.is_known ? truth(!is_or) : unknown;
}

static struct c_integer compare(const char *symbol, bool is_unsigned, uint64_t left, uint64_t right)
{
	bool is_less = is_unsigned ? left < right : (int64_t)left < (int64_t)right;

	if (*symbol == '!')
		return truth(left != right);
	if (left == right)
		return truth(symbol[1] == '=');
	return truth(*symbol == (is_less ? '<' : '>'));
}

static struct c_integer calculate(char symbol, struct c_integer type, uint64_t left, uint64_t right)
{
	switch (symbol) {
	case '|':
		return typed_as(type, left | right);
	case '^':
		return typed_as(type, left ^ right);
	case '&':
		return typed_as(type, left & right);
	case '+':
		return typed_as(type, left + right);
	case '-':
		return typed_as(type, left - right);
	case '*':
		return typed_as(type, left * right);
	default:
		if (!right || (!type.is_unsigned && (int64_t)right == -1))
			return unknown;
		if (type.is_unsigned)
			return typed_as(type, symbol == '/' ? left / right : left % right);
		return typed_as(type, symbol == '/' ? (int64_t)left / (int64_t)right
						    : (int64_t)left % (int64_t)right);
	}
}

static struct c_integer combine(const struct binary *binary, struct c_integer left,
				struct c_integer right)
{
	const char *text = binary->text;
	struct c_integer type = left.is_wide == right.is_wide ? (left.is_unsigned ? left : right)
				: left.is_wide                ? left
							      : right;

	if (!strcmp(text, "||") || !strcmp(text, "&&"))
		return combine_logical(*text == '|', left, right);
	if (!left.is_known || !right.is_known)
		return unknown;
	if (!strcmp(text, "<<"))
		return typed_as(left, left.bits << (right.bits & 63));
	if (!strcmp(text, ">>"))
		return typed_as(left, left.is_unsigned ? left.bits >> (right.bits & 63)
						       : (uint64_t)((int64_t)left.bits >>
								    (right.bits & 63)));
	left = typed_as(type, left.bits);
	right = typed_as(type, right.bits);
	if (strchr("=!<>", *text))
		return compare(text, type.is_unsigned, left.bits, right.bits);
	return calculate(*text, type, left.bits, right.bits);
}

static const struct binary *take_operator(struct condition_parser *parser, int lowest)
{
	const char *start = parser->next;

	for (size_t i = 0; i < ARRAY_SIZE(operators); i++) {
		if (!take(parser, operators[i].text))
			continue;
		if (operators[i].precedence >= lowest)
			return &operators[i];
		break;
	}
	parser->next = start;
	return NULL;
}

/* expression: unary (operator expression)*, with no operator below `lowest` */
static struct c_integer parse_binary(struct condition_parser *parser, int lowest)
{
	parser->failed |= ++parser->depth > MAX_NESTING;

	struct c_integer value = parser->failed ? unknown : parse_unary(parser);

	for (const struct binary *binary;
	     !parser->failed && (binary = take_operator(parser, lowest));)
		value = combine(binary, value, parse_binary(parser, binary->precedence + 1));
	parser->depth--;
	return value;
}

struct c_integer evaluate_condition(const char *text, name_reader *read, void *context)
{
	struct condition_parser parser = { text, read, context };
	struct c_integer value = parse_binary(&parser, 0);

	return parser.failed || parser.next[strspn(parser.next, " ")] ? unknown : value;
}
