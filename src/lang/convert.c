/* Which types agree, and the conversions between them. */
#include <inttypes.h>

#include "lang/checker.h"
#include "types/program.h"

static bool is_boolean(const struct type *type)
{
	return type->kind == TYPE_INTEGER && type->name && !strcmp(type->name, "_Bool");
}

struct expr *convert(struct checker *checker, struct expr *expr, const struct type *type)
{
	struct source_loc loc = notes_of(expr)->loc;

	if (expr->type == type || (expr->type->kind == TYPE_STRING && type->kind == TYPE_STRING))
		return expr;
	if (is_boolean(type) && !is_boolean(expr->type))
		expr = new_binary(checker, loc, OP_NOT_EQUAL, expr,
				  new_integer(checker, loc, expr->type, 0));
	if (expr->kind != EXPR_INTEGER || !type_is_scalar(expr->type) ||
	    (!type_is_scalar(type) && expr->integer))
		return new_unary(checker, EXPR_CONVERT, type, expr);

	struct expr *constant = new_integer(checker, loc, type, expr->integer);

	notes_of(constant)->from_inline = notes_of(expr)->from_inline;
	notes_of(constant)->is_test = notes_of(expr)->is_test;
	return constant;
}

struct expr *promote(struct checker *checker, struct expr *expr)
{
	const struct type *type = expr->type;
	uint64_t bits = type->size * 8;

	if (expr->kind == EXPR_MEMBER && expr->member.bit_size && !notes_of(expr)->is_value)
		bits = expr->member.bit_size;
	if (bits < 32)
		return convert(checker, expr, int_type());
	if (type->kind == TYPE_ENUM || type->size > sizeof(uint64_t))
		return convert(checker, expr, type_integer(type->size, type->is_signed));
	return expr;
}

/* Of two integer types: the wider, and unsigned if they are equally wide and one is. */
const struct type *common_type(const struct type *a, const struct type *b)
{
	if (a->size != b->size)
		return a->size > b->size ? a : b;
	return a->is_signed ? b : a;
}

static bool is_byte(const struct type *type)
{
	return type->kind == TYPE_INTEGER && type->size == 1;
}

bool is_character_array(const struct type *type)
{
	return type->kind == TYPE_ARRAY && type_is_character(type->target);
}

bool is_string_like(const struct type *type)
{
	return type->kind == TYPE_STRING ||
	       ((type->kind == TYPE_ARRAY || type->kind == TYPE_POINTER) && is_byte(type->target));
}

bool pointers_agree(const struct type *a, const struct type *b)
{
	if (a->kind != TYPE_POINTER || b->kind != TYPE_POINTER)
		return false;
	a = a->target;
	b = b->target;
	return a->kind == TYPE_VOID || b->kind == TYPE_VOID || type_same(a, b) ||
	       (type_is_integer(a) && type_is_integer(b) && a->size == b->size);
}

static enum address_space space_of(const struct expr *expr)
{
	while (expr->kind == EXPR_MEMBER || expr->kind == EXPR_ELEMENT)
		expr = expr->operands.items[0];
	if (expr->kind == EXPR_LET)
		return space_of(expr->operands.items[1]);
	return expr->kind == EXPR_DEREFERENCE ? expr->operands.items[0]->type->space : SPACE_KERNEL;
}

static struct expr *address_as(struct checker *checker, struct expr *lvalue,
			       const struct type *target)
{
	const struct type *type =
		type_pointer(checker->types, target, space_of(lvalue), sizeof(uint64_t));

	if (lvalue->kind == EXPR_DEREFERENCE)
		return convert(checker, lvalue->operands.items[0], type);
	return new_unary(checker, EXPR_ADDRESS, type, lvalue);
}

struct expr *take_address(struct checker *checker, struct expr *lvalue)
{
	return address_as(checker, lvalue, lvalue->type);
}

struct expr *decay(struct checker *checker, struct expr *expr, bool strings_too)
{
	enum type_kind kind = expr->type->kind;

	if (kind == TYPE_ARRAY || (kind == TYPE_STRING && strings_too))
		return address_as(checker, expr, expr->type->target);
	return kind == TYPE_FUNCTION ? take_address(checker, expr) : expr;
}

/* An array with no stated length, as at the end of a struct, is read up to its NUL. */
static struct expr *to_string(struct checker *checker, struct expr *expr)
{
	if (expr->type->kind == TYPE_ARRAY && (!expr->type->count || !is_byte(expr->type->target)))
		expr = decay(checker, expr, false);
	return convert(checker, expr, string_type(checker));
}

/* As with C compilers, a constant fits if it does as either a signed or an unsigned number. */
static bool fits_in(int64_t value, unsigned bits)
{
	return bits >= 64 || !(value >> bits) || value >> (bits - 1) == -1;
}

void warn_if_cut(struct checker *checker, const struct expr *value, const struct type *type,
		 unsigned bits)
{
	if (value->kind == EXPR_CONDITIONAL) {
		warn_if_cut(checker, value->operands.items[1], type, bits);
		warn_if_cut(checker, value->operands.items[2], type, bits);
	}
	if (!is_constant(value) || is_boolean(type) || fits_in(value->integer, bits) ||
	    failed(checker))
		return;
	/* An inline may narrow its parameter on purpose. */
	if (checker->environment.in_library ||
	    (checker->expansions && notes_of(value)->from_inline))
		return;

	uint64_t top = (uint64_t)value->integer << (64 - bits);
	int64_t kept =
		type->is_signed ? (int64_t)top >> (64 - bits) : (int64_t)(top >> (64 - bits));

	diagnose_warning(&checker->session->diagnostics, checker->arena, notes_of(value)->loc,
			 "this constant is cut to %" PRId64
			 " to fit %u bits of %s; declare a wider type, or cast it",
			 kept, bits, spell(checker, type));
}

static struct expr *coerce_to_integer(struct checker *checker, struct expr *expr,
				      const struct type *type)
{
	if (!type_is_integer(expr->type))
		return NULL;
	warn_if_cut(checker, expr, type, type->size * 8);
	return convert(checker, expr, type);
}

static struct expr *coerce_to_pointer(struct checker *checker, struct expr *expr,
				      const struct type *type)
{
	expr = decay(checker, expr, true);
	return is_null(expr) || pointers_agree(expr->type, type) ? convert(checker, expr, type)
								 : NULL;
}

struct expr *coerce(struct checker *checker, struct expr *expr, const struct type *type)
{
	const struct translation *translation = notes_of(expr)->translation;

	if (translation && !translation->is_pointer)
		expr = translate_whole(checker, expr);
	if (notes_of(expr)->is_stand_in && !type_is_integer(type))
		return new_stand_in(checker, notes_of(expr)->loc, type);
	if (type_is_integer(type))
		return coerce_to_integer(checker, expr, type);
	if (type->kind == TYPE_POINTER)
		return coerce_to_pointer(checker, expr, type);
	if (type->kind == TYPE_STRING)
		return is_string_like(expr->type) || is_null(expr) ? to_string(checker, expr)
								   : NULL;
	if (type->kind != TYPE_VOID && type_same(expr->type, type))
		return expr;
	if (is_character_array(type) && is_string_like(expr->type))
		return to_string(checker, expr);
	return NULL;
}

struct expr *as_recorded(struct checker *checker, struct expr *expr)
{
	const struct type *type = notes_of(expr)->recorded_as;

	if (!type && expr->type->kind == TYPE_FUNCTION)
		return take_address(checker, expr);
	return type ? convert(checker, expr, type) : expr;
}

/*
 * A cast changes what a pointer is taken to point at, and not whose memory that is in. A number
 * that is cast to a pointer to a program's type is an address in that program.
 */
static struct expr *cast_scalar(struct checker *checker, struct expr *operand,
				const struct type *type)
{
	bool is_users = operand->type->kind == TYPE_POINTER
				? operand->type->space == SPACE_USER
				: type_is_of_program(checker->types, type);

	if (type->kind == TYPE_POINTER && is_users)
		type = type_pointer(checker->types, type->target, SPACE_USER, type->size);
	return convert(checker, operand, type);
}

static struct expr *cast(struct checker *checker, struct expr *operand, const struct type *type)
{
	if (type->kind == TYPE_VOID && !is_misplaced(operand)) {
		struct expr *sequence = new_unary(checker, EXPR_SEQUENCE, type, operand);

		add_operand(checker, sequence,
			    new_integer(checker, notes_of(operand)->loc, type, 0));
		return sequence;
	}
	if (type_is_scalar(type)) {
		operand = decay(checker, operand, true);
		return type_is_scalar(operand->type) ? cast_scalar(checker, operand, type) : NULL;
	}
	if (type->kind == TYPE_STRING &&
	    (type_is_scalar(operand->type) || operand->type->kind == TYPE_ARRAY))
		return to_string(checker, operand);
	return type->kind == TYPE_ARRAY && !type_same(type, operand->type)
		       ? NULL
		       : coerce(checker, operand, type);
}

struct expr *check_cast(struct checker *checker, const struct ast_node *node)
{
	const struct type *type = check_type(checker, node->type_name);
	struct expr *operand = check_expression(checker, node->left);
	struct expr *result = cast(checker, operand, type);

	if (!result)
		return fail(checker, node->loc, "D_CAST_INVAL", "%s cannot be cast to %s",
			    spell_type_of(checker, operand), spell(checker, type));
	notes_of(result)->is_value = true;
	notes_of(result)->recorded_as = NULL;
	return result;
}

struct expr *check_stringof(struct checker *checker, const struct ast_node *node)
{
	struct expr *operand = check_expression(checker, node->left);
	enum type_kind kind = operand->type->kind;

	if (!type_is_scalar(operand->type) && kind != TYPE_ARRAY && kind != TYPE_STRING)
		return fail(checker, node->loc, "D_STRINGOF_TYPE",
			    "stringof takes an address or an array, not %s",
			    spell_type_of(checker, operand));
	operand = to_string(checker, operand);
	notes_of(operand)->is_value = true;
	return operand;
}
