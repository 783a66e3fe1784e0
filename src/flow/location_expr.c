#include "flow/location_expr.h"

void location_expr_push(struct location_expr *expr, enum term_kind kind, int64_t value)
{
	if (expr->count < MAX_TERMS)
		expr->terms[expr->count] = (struct term){ kind, value };
	expr->count++;
}

void location_expr_apply(struct location_expr *expr, enum operation operation, int64_t constant)
{
	if (!constant && operation != OPERATION_AND && operation != OPERATION_MULTIPLY)
		return;
	location_expr_push(expr, TERM_CONSTANT, constant);
	location_expr_push(expr, TERM_OPERATION, operation);
}

static void narrow_side(struct location_expr *expr, const struct condition *condition)
{
	location_expr_apply(expr, OPERATION_AND, condition->counter_mask);
	location_expr_apply(expr, OPERATION_XOR, condition->sign);
}

static void push_order(struct location_expr *expr, const struct condition *condition)
{
	location_expr_push(expr, TERM_REGISTER, condition->counter);
	if (condition->has_stride) {
		location_expr_push(expr, TERM_REGISTER, condition->stride);
		location_expr_push(expr, TERM_OPERATION, OPERATION_ADD);
	}
	narrow_side(expr, condition);
	if (condition->has_rival)
		location_expr_push(expr, TERM_REGISTER, condition->rival);
	else
		location_expr_push(expr, TERM_CONSTANT, condition->counter_value);
	narrow_side(expr, condition);
	location_expr_push(expr, TERM_OPERATION, OPERATION_COMPARE);
}

void location_expr_push_condition(struct location_expr *expr, const struct condition *condition)
{
	int width = 0;

	location_expr_push(expr, TERM_CONSTANT, condition->truth);
	location_expr_push(expr, TERM_CONSTANT, 0);
	for (uint64_t rest = condition->flags; rest; rest &= rest - 1, width++) {
		location_expr_push(expr, TERM_REGISTER, REGISTER_FLAGS);
		location_expr_apply(expr, OPERATION_SHIFT_RIGHT, __builtin_ctzll(rest) - width);
		location_expr_apply(expr, OPERATION_AND, 1 << width);
		location_expr_push(expr, TERM_OPERATION, OPERATION_OR);
	}
	if (condition->counter != NOT_A_REGISTER) {
		push_order(expr, condition);
		location_expr_apply(expr, OPERATION_SHIFT_LEFT, width);
		location_expr_push(expr, TERM_OPERATION, OPERATION_OR);
	}
	location_expr_push(expr, TERM_OPERATION, OPERATION_SHIFT_RIGHT);
	location_expr_apply(expr, OPERATION_AND, 1);
}

bool location_expr_push_operand(struct location_expr *expr, const struct operand *operand)
{
	if (operand->kind < OPERAND_REGISTER || operand->reg == NOT_A_REGISTER ||
	    operand->size > sizeof(uint64_t))
		return false;
	location_expr_push(expr, TERM_REGISTER, operand->reg);
	if (operand->kind == OPERAND_MEMORY) {
		location_expr_apply(expr, OPERATION_ADD, operand->value);
		location_expr_push(expr, TERM_LOAD, operand->size);
	}
	return true;
}

bool location_expr_push_entry_stack(struct location_expr *expr, const struct decoder *decoder,
				    const struct cfg_node *node)
{
	bool by_stack = node->stack_offset != UNKNOWN_OFFSET || node->exit;

	if (!by_stack && node->frame_offset == UNKNOWN_OFFSET)
		return false;
	location_expr_push(expr, TERM_REGISTER,
			   by_stack ? decoder->stack_register : decoder->frame_register);
	if (!node->exit)
		location_expr_apply(expr, OPERATION_ADD,
				    -(int64_t)(by_stack ? node->stack_offset : node->frame_offset));
	return true;
}

const char *register_name(const struct decoder *decoder, int number)
{
	if (number == REGISTER_PC)
		return decoder->pc_name;
	return number == REGISTER_FLAGS ? decoder->flags_name : decoder->register_names[number];
}
