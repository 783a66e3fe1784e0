/* Unary, binary and conditional operators. Integers follow C's conversions. */
#include "lang/checker.h"

struct expr *refuse_operands(struct checker *checker, const struct ast_node *node, const char *tag,
			     const struct expr *left, const struct expr *right)
{
	return fail(checker, node->loc, tag, "%s cannot be applied to %s and %s", node->name,
		    spell_type_of(checker, left), spell_type_of(checker, right));
}

static struct expr *compare_with_zero(struct checker *checker, enum binary_op op,
				      struct expr *scalar)
{
	struct source_loc loc = notes_of(scalar)->loc;

	return new_binary(checker, loc, op, scalar, new_integer(checker, loc, scalar->type, 0));
}

struct expr *check_unary(struct checker *checker, const struct ast_node *node)
{
	char sign = node->name[0];

	if (sign == '!')
		return compare_with_zero(
			checker, OP_EQUAL,
			check_condition(checker, node->left, "D_OP_SCALAR", "the operand of !"));

	struct expr *operand = check_expression(checker, node->left);

	if (!type_is_integer(operand->type))
		return fail(checker, node->loc, sign == '~' ? "D_OP_INT" : "D_OP_ARITH",
			    "%c takes an integer, not %s", sign, spell_type_of(checker, operand));
	operand = promote(checker, operand);

	struct expr *other = new_integer(checker, node->loc, operand->type, sign == '~' ? -1 : 0);

	if (sign == '~')
		return new_binary(checker, node->loc, OP_XOR, operand, other);
	return new_binary(checker, node->loc, sign == '-' ? OP_SUBTRACT : OP_ADD, other, operand);
}

/*
 * C leaves such an overflow undefined, and DTrace works in 64 bits, so scripts write five seconds
 * as 5 * 1000000000. A shift may fill the sign bit, as gcc allows.
 */
static bool overflows_int(enum binary_op op, const struct expr *left, const struct expr *right)
{
	if (!is_constant(left) || !is_constant(right) || !left->type->is_signed ||
	    left->type->size != sizeof(int32_t))
		return false;
	if (op == OP_SHIFT_LEFT)
		return left->integer > 0 &&
		       (uint64_t)left->integer << (right->integer & 63) > UINT32_MAX;
	return op == OP_MULTIPLY && right->type->is_signed &&
	       right->type->size == sizeof(int32_t) &&
	       left->integer * right->integer != (int32_t)(left->integer * right->integer);
}

static struct expr *integer_operation(struct checker *checker, struct source_loc loc,
				      enum binary_op op, struct expr *left, struct expr *right)
{
	left = promote(checker, left);
	right = promote(checker, right);
	if (overflows_int(op, left, right))
		left = convert(checker, left, type_integer(sizeof(int64_t), true));
	if (op == OP_SHIFT_LEFT || op == OP_SHIFT_RIGHT)
		return new_binary(checker, loc, op, left, right);

	const struct type *type = common_type(left->type, right->type);

	left = convert(checker, left, type);
	return new_binary(checker, loc, op, left, convert(checker, right, type));
}

bool has_sized_target(struct checker *checker, const struct type *type)
{
	return type->kind == TYPE_POINTER && is_complete(checker, type->target) &&
	       type->target->size;
}

struct expr *offset_pointer(struct checker *checker, struct source_loc loc, enum binary_op op,
			    struct expr *pointer, struct expr *index)
{
	const struct type *wide = type_integer(sizeof(int64_t), true);
	struct expr *offset = convert(checker, index, wide);

	if (pointer->type->target->size != 1)
		offset = new_binary(checker, loc, OP_MULTIPLY, offset,
				    new_integer(checker, loc, wide, pointer->type->target->size));

	struct expr *sum =
		new_binary(checker, loc, op, pointer, convert(checker, offset, pointer->type));

	notes_of(sum)->writable = notes_of(pointer)->writable;
	notes_of(sum)->scratch = notes_of(pointer)->scratch;
	return sum;
}

static struct expr *pointer_difference(struct checker *checker, struct source_loc loc,
				       struct expr *left, struct expr *right)
{
	const struct type *type = builtin_typedef(checker, "ptrdiff_t");
	struct expr *size = new_integer(checker, loc, type, left->type->target->size);
	struct expr *minuend = convert(checker, left, type);
	struct expr *bytes =
		new_binary(checker, loc, OP_SUBTRACT, minuend, convert(checker, right, type));

	notes_of(bytes)->scratch = false;
	return new_binary(checker, loc, OP_DIVIDE, bytes, size);
}

/* So that in `i + p`, i is evaluated first. */
static void swap_operands(struct expr *sum)
{
	struct expr *first = sum->operands.items[0];

	sum->operands.items[0] = sum->operands.items[1];
	sum->operands.items[1] = first;
}

/* A string plus an integer is the rest of the string. */
static struct expr *add_to_address(struct checker *checker, const struct ast_node *node,
				   struct expr *left, struct expr *right)
{
	enum binary_op op = node->binary->op;
	bool swapped = op == OP_ADD && type_is_integer(left->type);
	struct expr *base = swapped ? right : left;
	struct expr *pointer = decay(checker, base, true);
	struct expr *other = decay(checker, swapped ? left : right, true);

	if (!has_sized_target(checker, pointer->type))
		return refuse_operands(checker, node, "D_OP_INCOMPAT", left, right);
	if (type_is_integer(other->type)) {
		pointer = offset_pointer(checker, node->loc, op, pointer, other);
		if (swapped && !is_constant(other))
			swap_operands(pointer);
		return base->type->kind == TYPE_STRING ? convert(checker, pointer, base->type)
						       : pointer;
	}
	if (op == OP_SUBTRACT && has_sized_target(checker, other->type) &&
	    pointers_agree(pointer->type, other->type) && base->type->kind != TYPE_STRING)
		return pointer_difference(checker, node->loc, pointer, other);
	return refuse_operands(checker, node, "D_OP_INCOMPAT", left, right);
}

struct expr *apply_arithmetic(struct checker *checker, const struct ast_node *node,
			      struct expr *left, struct expr *right)
{
	enum binary_op op = node->binary->op;

	if ((op == OP_DIVIDE || op == OP_REMAINDER) && is_constant(right) && !right->integer &&
	    !notes_of(right)->from_inline)
		return fail(checker, node->loc, "D_DIV_ZERO", "this divides by zero");
	if (type_is_integer(left->type) && type_is_integer(right->type))
		return integer_operation(checker, node->loc, op, left, right);
	if (op == OP_ADD || op == OP_SUBTRACT)
		return add_to_address(checker, node, left, right);
	return refuse_operands(checker, node,
			       op == OP_MULTIPLY || op == OP_DIVIDE ? "D_OP_ARITH" : "D_OP_INT",
			       left, right);
}

static struct expr *check_arithmetic(struct checker *checker, const struct ast_node *node,
				     struct expr *left, struct expr *right)
{
	struct expr *result = apply_arithmetic(checker, node, left, right);
	const struct type *a = notes_of(left)->recorded_as ?: left->type;
	const struct type *b = notes_of(right)->recorded_as ?: right->type;

	if (!failed(checker) && node->binary->op <= OP_MULTIPLY && a->kind == TYPE_INTEGER &&
	    b->kind == TYPE_INTEGER && MAX(a->size, b->size) < sizeof(int32_t))
		notes_of(result)->recorded_as = common_type(a, b);
	return result;
}

static bool is_text(const struct type *type)
{
	return type->kind == TYPE_STRING || is_character_array(type);
}

/* Gives two operands that are not both integers one type, as == and ?: need. */
static bool unify(struct checker *checker, struct expr **left, struct expr **right)
{
	const struct type *a = (*left)->type, *b = (*right)->type, *type;

	if (a->kind == TYPE_STRING || b->kind == TYPE_STRING || (is_text(a) && is_text(b))) {
		type = string_type(checker);
	} else {
		a = decay(checker, *left, false)->type;
		b = decay(checker, *right, false)->type;
		type = is_null(*left) && b->kind == TYPE_POINTER ? b : a;
	}

	struct expr *first = coerce(checker, *left, type), *second = coerce(checker, *right, type);

	if (!first || !second)
		return false;
	*left = first;
	*right = second;
	return true;
}

static struct expr *check_comparison(struct checker *checker, const struct ast_node *node,
				     struct expr *left, struct expr *right)
{
	struct expr *a = left, *b = right, *result;

	if (type_is_integer(a->type) && type_is_integer(b->type))
		result = integer_operation(checker, node->loc, node->binary->op, a, b);
	else if (unify(checker, &a, &b) &&
		 (a->type->kind == TYPE_POINTER || a->type->kind == TYPE_STRING))
		result = new_binary(checker, node->loc, node->binary->op, a, b);
	else
		result = refuse_operands(checker, node, "D_OP_INCOMPAT", left, right);
	notes_of(result)->scratch = false;
	return result;
}

static struct expr *check_logical(struct checker *checker, const struct ast_node *node)
{
	const char *what = arena_printf(checker->arena, "an operand of %s", node->name);
	enum operator_class class = node->binary->class;
	struct expr *left = check_condition(checker, node->left, "D_OP_SCALAR", what);
	bool decides = class != OPERATOR_XOR && is_constant(left) &&
		       !left->integer == (class == OPERATOR_AND);

	if (decides && notes_of(left)->is_test)
		return compare_with_zero(checker, OP_NOT_EQUAL, left);

	struct expr *right = check_condition(checker, node->right, "D_OP_SCALAR", what);

	if (decides)
		return compare_with_zero(checker, OP_NOT_EQUAL, left);
	if (class == OPERATOR_XOR || is_constant(left)) {
		enum binary_op op = class == OPERATOR_AND ? OP_AND : OP_XOR;

		left = compare_with_zero(checker, OP_NOT_EQUAL, left);
		return new_binary(checker, node->loc, op, left,
				  compare_with_zero(checker, OP_NOT_EQUAL, right));
	}

	struct expr *expr =
		new_expr(checker, node->loc,
			 class == OPERATOR_AND ? EXPR_LOGICAL_AND : EXPR_LOGICAL_OR, int_type());

	add_operand(checker, expr, left);
	add_operand(checker, expr, right);
	return expr;
}

struct expr *check_binary(struct checker *checker, const struct ast_node *node)
{
	enum operator_class class = node->binary->class;

	if (class != OPERATOR_ARITHMETIC && class != OPERATOR_COMPARISON)
		return check_logical(checker, node);

	struct expr *left = check_expression(checker, node->left);
	struct expr *right = check_expression(checker, node->right);

	if (class == OPERATOR_COMPARISON)
		return check_comparison(checker, node, left, right);
	return check_arithmetic(checker, node, left, right);
}

static bool unify_branches(struct checker *checker, struct expr **left, struct expr **right)
{
	if (type_is_integer((*left)->type) && type_is_integer((*right)->type)) {
		struct expr *a = promote(checker, *left), *b = promote(checker, *right);
		const struct type *type = common_type(a->type, b->type);

		*left = convert(checker, a, type);
		*right = convert(checker, b, type);
		return true;
	}
	if (is_misplaced(*left) || is_misplaced(*right))
		return false;
	return ((*left)->type->kind == TYPE_VOID && (*right)->type->kind == TYPE_VOID) ||
	       unify(checker, left, right);
}

static struct expr *chosen_branch(struct expr *branch, const struct expr *condition)
{
	notes_of(branch)->is_value = true;
	notes_of(branch)->from_inline |= notes_of(condition)->from_inline;
	return branch;
}

/* With a constant condition, the dead branch affects the type (C) but may be invalid (DTrace). */
static struct expr *check_decided(struct checker *checker, const struct ast_node *node,
				  const struct expr *condition)
{
	struct expr *taken = check_operand(checker, condition->integer ? node->left : node->right);

	if (failed(checker) || notes_of(condition)->is_test || notes_of(taken)->translation)
		return chosen_branch(taken, condition);

	struct expr *other =
		check_expression(checker, condition->integer ? node->right : node->left);

	if (!failed(checker))
		unify_branches(checker, condition->integer ? &taken : &other,
			       condition->integer ? &other : &taken);
	forget_failure(checker);
	return chosen_branch(taken, condition);
}

struct expr *check_conditional(struct checker *checker, const struct ast_node *node)
{
	struct expr *condition =
		check_condition(checker, node->condition, "D_OP_SCALAR", "the condition of ?:");

	if (is_constant(condition))
		return check_decided(checker, node, condition);

	struct expr *left = check_expression(checker, node->left);
	struct expr *right = check_expression(checker, node->right);

	if (notes_of(left)->is_action || notes_of(right)->is_action)
		return fail(checker, node->loc, "D_OP_ACT",
			    "an action can be a branch of ?: only if the condition is a constant; "
			    "use if and else");
	if (!unify_branches(checker, &left, &right))
		return fail(checker, node->loc, "D_OP_INCOMPAT",
			    "the branches of ?: do not agree: %s and %s",
			    spell_type_of(checker, left), spell_type_of(checker, right));

	struct expr *expr = new_expr(checker, node->loc, EXPR_CONDITIONAL, left->type);

	add_operand(checker, expr, condition);
	add_operand(checker, expr, left);
	add_operand(checker, expr, right);
	notes_of(expr)->writable = notes_of(left)->writable || notes_of(right)->writable;
	notes_of(expr)->scratch = notes_of(left)->scratch || notes_of(right)->scratch;
	return expr;
}
