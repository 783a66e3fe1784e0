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

/* Pushes 1 if the counter has its value: only for x = 0 is the top bit of x | -x clear. */
static void push_counter_test(struct formula *formula, const struct condition *condition)
{
	for (int turn = 0; turn < 2; turn++) {
		if (turn)
			formula_push(formula, TERM_CONSTANT, 0);
		formula_push(formula, TERM_REGISTER, condition->counter);
		formula_apply(formula, OPERATION_AND, condition->counter_mask);
		formula_apply(formula, OPERATION_XOR, condition->counter_value);
	}
	formula_push(formula, TERM_OPERATION, OPERATION_SUBTRACT);
	formula_push(formula, TERM_OPERATION, OPERATION_OR);
	formula_apply(formula, OPERATION_SHIFT_RIGHT, 63);
	formula_apply(formula, OPERATION_XOR, 1);
}

void formula_push_condition(struct formula *formula, const struct condition *condition)
{
	int width = 0;

	formula_push(formula, TERM_CONSTANT, condition->truth);
	formula_push(formula, TERM_CONSTANT, 0);
	for (uint32_t rest = condition->flags; rest; rest &= rest - 1, width++) {
		formula_push(formula, TERM_REGISTER, REGISTER_FLAGS);
		formula_apply(formula, OPERATION_SHIFT_RIGHT, __builtin_ctz(rest) - width);
		formula_apply(formula, OPERATION_AND, 1 << width);
		formula_push(formula, TERM_OPERATION, OPERATION_OR);
	}
	if (condition->counter != NOT_A_REGISTER) {
		push_counter_test(formula, condition);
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
			      const struct point *point)
{
	bool by_stack = point->stack_offset != UNKNOWN_OFFSET || point->exit;

	if (!by_stack && point->frame_offset == UNKNOWN_OFFSET)
		return false;
	formula_push(formula, TERM_REGISTER,
		     by_stack ? decoder->stack_register : decoder->frame_register);
	if (!point->exit)
		formula_apply(formula, OPERATION_ADD,
			      -(int64_t)(by_stack ? point->stack_offset : point->frame_offset));
	return true;
}

const char *register_name(const struct decoder *decoder, int number)
{
	if (number == REGISTER_PC)
		return decoder->pc_name;
	return number == REGISTER_FLAGS ? decoder->flags_name : decoder->register_names[number];
}
