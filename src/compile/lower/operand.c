/*
 * Evaluating operands from left to right. A string or a struct is passed by its address, so one
 * that lies in a variable is copied if a later operand may change that variable.
 */
#include "compile/lower/lower.h"

struct overlap_search {
	struct visitor visitor;
	const struct expr *reader;
	const struct variable *written; /* NULL for a write through a pointer */
	bool is_place, found;
};

/* NULL if the lvalue is reached through a pointer. */
static const struct variable *variable_holding(const struct expr *lvalue)
{
	while (lvalue->kind == EXPR_MEMBER || lvalue->kind == EXPR_ELEMENT)
		lvalue = lvalue->operands.items[0];
	return lvalue->kind == EXPR_VARIABLE ? lvalue->variable : NULL;
}

/* A pointer can lead into a global or a clause-local string, struct or array. */
static bool has_address(const struct variable *variable)
{
	return !type_is_scalar(variable->type) && !variable->keys.count &&
	       variable->scope != SCOPE_THREAD;
}

static void note_read(struct visitor *visitor, const struct expr *expr)
{
	struct overlap_search *search = CONTAINER_OF(visitor, struct overlap_search, visitor);

	if (expr->kind == EXPR_VARIABLE && has_address(expr->variable))
		search->found |= !search->written || search->written == expr->variable;
}

static bool copies_to_pointer(const struct expr *expr)
{
	return expr->kind == EXPR_BUILTIN &&
	       (expr->builtin == BUILTIN_BCOPY || expr->builtin == BUILTIN_COPYINTO);
}

static void note_write(struct visitor *visitor, const struct expr *expr)
{
	struct overlap_search *search = CONTAINER_OF(visitor, struct overlap_search, visitor);
	struct overlap_search reads = { { note_read } };

	if (expr->kind == EXPR_ASSIGN)
		reads.written = variable_holding(expr->operands.items[0]);
	else if (!copies_to_pointer(expr))
		return;
	visit_expr(&reads.visitor, search->reader);
	search->found |= reads.found ||
			 (search->is_place && reads.written == variable_holding(search->reader));
}

bool may_change_lvalue(const struct expr *writer, const struct expr *lvalue)
{
	struct overlap_search search = { { note_write }, lvalue, .is_place = true };

	visit_expr(&search.visitor, writer);
	return search.found;
}

bool may_change_value(const struct expr *writer, const struct expr *value)
{
	struct overlap_search search = { { note_write }, value };

	if (!type_is_scalar(value->type) && !is_written_in_place(value))
		visit_expr(&search.visitor, writer);
	return search.found;
}

struct ir_value lower_before(struct lowering *lowering, const struct expr *expr,
			     const struct expr *later)
{
	struct ir_value value = lower_value(lowering, expr);

	if (!may_change_value(later, expr))
		return value;

	struct ir_value copy = frame_local(lowering, expr->type->size);

	if (expr->type->kind != TYPE_STRING) {
		copy_bytes(lowering, copy, value, expr->type->size);
		return copy;
	}
	ir_call(lowering->ir, "string_store", copy, constant(expr->type->size),
		offset_of(lowering, value));
	return ir_call(lowering->ir, "string_or_null", offset_of(lowering, copy));
}

struct ir_value lower_operand(struct lowering *lowering, const struct expr *expr, size_t index)
{
	const struct expr *operand = expr->operands.items[index];
	struct expr later = { EXPR_SEQUENCE,
			      .operands = { .items = expr->operands.items + index + 1,
					    .count = expr->operands.count - index - 1 } };

	/* `s + n` adds to the address of s. */
	if (expr->kind == EXPR_BINARY && operand->kind == EXPR_ADDRESS &&
	    may_change_value(&later, operand->operands.items[0]) &&
	    operand->operands.items[0]->type->kind == TYPE_STRING)
		return string_address(lowering,
				      lower_before(lowering, operand->operands.items[0], &later));
	return lower_before(lowering, operand, &later);
}
