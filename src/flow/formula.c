#include "flow/formula.h"

void formula_push(struct formula *formula, enum term_kind kind, int64_t value)
{
	if (formula->count < MAX_TERMS)
		formula->terms[formula->count] = (struct term){ kind, value };
	formula->count++;
}

void formula_apply(struct formula *formula, enum operation operation, int64_t constant)
{
	if (!constant && operation != OPERATION_AND && operation != OPERATION_MULTIPLY)
		return;
	formula_push(formula, TERM_CONSTANT, constant);
	formula_push(formula, TERM_OPERATION, operation);
}

static void narrow_side(struct formula *formula, const struct condition *condition)
{
	formula_apply(formula, OPERATION_AND, condition->counter_mask);
	formula_apply(formula, OPERATION_XOR, condition->sign);
}

static void push_order(struct formula *formula, const struct condition *condition)
{
	formula_push(formula, TERM_REGISTER, condition->counter);
	if (condition->has_stride) {
		formula_push(formula, TERM_REGISTER, condition->stride);
		formula_push(formula, TERM_OPERATION, OPERATION_ADD);
	}
	narrow_side(formula, condition);
	if (condition->has_rival)
		formula_push(formula, TERM_REGISTER, condition->rival);
	else
		formula_push(formula, TERM_CONSTANT, condition->counter_value);
	narrow_side(formula, condition);
	formula_push(formula, TERM_OPERATION, OPERATION_COMPARE);
}

void formula_push_condition(struct formula *formula, const struct condition *condition)
{
	int width = 0;

	formula_push(formula, TERM_CONSTANT, condition->truth);
	formula_push(formula, TERM_CONSTANT, 0);
	for (uint64_t rest = condition->flags; rest; rest &= rest - 1, width++) {
		formula_push(formula, TERM_REGISTER, REGISTER_FLAGS);
		formula_apply(formula, OPERATION_SHIFT_RIGHT, __builtin_ctzll(rest) - width);
		formula_apply(formula, OPERATION_AND, 1 << width);
		formula_push(formula, TERM_OPERATION, OPERATION_OR);
	}
	if (condition->counter != NOT_A_REGISTER) {
		push_order(formula, condition);
		formula_apply(formula, OPERATION_SHIFT_LEFT, width);
		formula_push(formula, TERM_OPERATION, OPERATION_OR);
	}
	formula_push(formula, TERM_OPERATION, OPERATION_SHIFT_RIGHT);
	formula_apply(formula, OPERATION_AND, 1);
}

bool formula_push_operand(struct formula *formula, const struct operand *operand)
{
	if (operand->kind < OPERAND_REGISTER || operand->reg == NOT_A_REGISTER ||
	    operand->size > sizeof(uint64_t))
		return false;
	formula_push(formula, TERM_REGISTER, operand->reg);
	if (operand->kind == OPERAND_MEMORY) {
		formula_apply(formula, OPERATION_ADD, operand->value);
		formula_push(formula, TERM_LOAD, operand->size);
	}
	return true;
}

bool formula_push_entry_stack(struct formula *formula, const struct decoder *decoder,
			      const struct cfg_node *node)
{
	bool by_stack = node->stack_offset != UNKNOWN_OFFSET || node->exit;

	if (!by_stack && node->frame_offset == UNKNOWN_OFFSET)
		return false;
	formula_push(formula, TERM_REGISTER,
		     by_stack ? decoder->stack_register : decoder->frame_register);
	if (!node->exit)
		formula_apply(formula, OPERATION_ADD,
			      -(int64_t)(by_stack ? node->stack_offset : node->frame_offset));
	return true;
}

const char *register_name(const struct decoder *decoder, int number)
{
	if (number == REGISTER_PC)
		return decoder->pc_name;
	return number == REGISTER_FLAGS ? decoder->flags_name : decoder->register_names[number];
}
