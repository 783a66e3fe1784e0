#include "unwind/cfi_expression.h"

#include <dwarf.h>

#define STACK_DEPTH 16
#define LONGEST_EXPRESSION 64

/* `operand` is a size in bytes, negative if signed; or one of these. */
enum {
	ULEB = 16,
	SLEB = 17,
};

#define FORM(name, operand) [DW_OP_##name] = { #name, operand }
static const struct operation_form {
	const char *name;
	int operand;
} forms[256] = {
	FORM(deref, 0),
	FORM(const1u, 1),
	FORM(const1s, -1),
	FORM(const2u, 2),
	FORM(const2s, -2),
	FORM(const4u, 4),
	FORM(const4s, -4),
	FORM(const8u, 8),
	FORM(const8s, -8),
	FORM(constu, ULEB),
	FORM(consts, SLEB),
	FORM(dup, 0),
	FORM(drop, 0),
	FORM(over, 0),
	FORM(pick, 1),
	FORM(swap, 0),
	FORM(rot, 0),
	FORM(abs, 0),
	FORM(and, 0),
	FORM(div, 0),
	FORM(minus, 0),
	FORM(mod, 0),
	FORM(mul, 0),
	FORM(neg, 0),
	FORM(not, 0),
	FORM(or, 0),
	FORM(plus, 0),
	FORM(plus_uconst, ULEB),
	FORM(shl, 0),
	FORM(shr, 0),
	FORM(shra, 0),
	FORM(xor, 0),
	FORM(bra, -2),
	FORM(eq, 0),
	FORM(ge, 0),
	FORM(gt, 0),
	FORM(le, 0),
	FORM(lt, 0),
	FORM(ne, 0),
	FORM(skip, -2),
	FORM(deref_size, 1),
	FORM(nop, 0),
	[DW_OP_lit0] = { "lit", 0 },
	[DW_OP_breg0] = { "breg", SLEB },
};

struct stack {
	struct cfi_value values[STACK_DEPTH];
	size_t count;
};

bool cfi_decode_operation(struct reader *expression, struct cfi_operation *operation)
{
	if (!reader_left(expression))
		return false;

	uint8_t opcode = reader_unsigned(expression, 1);

	*operation = (struct cfi_operation){ opcode, .base = CFI_BASE_NONE };
	if (opcode >= DW_OP_lit0 && opcode <= DW_OP_lit31) {
		operation->opcode = DW_OP_lit0;
		operation->number = opcode - DW_OP_lit0;
	} else if (opcode >= DW_OP_breg0 && opcode <= DW_OP_breg31) {
		operation->opcode = DW_OP_breg0;
		operation->base = opcode - DW_OP_breg0;
	} else if (opcode == DW_OP_bregx) {
		operation->opcode = DW_OP_breg0;
		operation->base = reader_uleb128(expression) & INT32_MAX;
	}

	const struct operation_form *form = &forms[operation->opcode];

	operation->name = form->name;
	operation->has_number = form->operand || operation->opcode == DW_OP_lit0;
	if (form->operand == ULEB)
		operation->number = reader_uleb128(expression);
	else if (form->operand == SLEB)
		operation->number = reader_sleb128(expression);
	else if (form->operand < 0)
		operation->number = reader_signed(expression, -form->operand);
	else if (form->operand)
		operation->number = reader_unsigned(expression, form->operand);
	return !expression->failed;
}

static bool push(struct stack *stack, struct cfi_value value)
{
	if (stack->count == STACK_DEPTH)
		return false;
	stack->values[stack->count++] = value;
	return true;
}

static void add_constant(struct cfi_value *value, uint64_t constant)
{
	int64_t *last = value->is_loaded ? &value->addend : &value->offset;

	*last = *last + constant;
}

static bool combine_constants(uint8_t opcode, int64_t *left, int64_t right)
{
	switch (opcode) {
	case DW_OP_and:
		*left &= right;
		return true;
	case DW_OP_mul:
		*left = (uint64_t)*left * right;
		return true;
	case DW_OP_shl:
		*left = (uint64_t)*left << (right & 63);
		return true;
	case DW_OP_ge:
		*left = *left >= right;
		return true;
	default:
		return false;
	}
}

static bool combine(uint8_t opcode, struct cfi_value *left, struct cfi_value right)
{
	if (opcode == DW_OP_plus && left->base == CFI_BASE_NONE) {
		add_constant(&right, left->offset);
		*left = right;
		return true;
	}
	if (right.base != CFI_BASE_NONE)
		return false;
	if (opcode == DW_OP_plus || opcode == DW_OP_minus) {
		add_constant(left, opcode == DW_OP_plus ? (uint64_t)right.offset
							: -(uint64_t)right.offset);
		return true;
	}
	return left->base == CFI_BASE_NONE &&
	       combine_constants(opcode, &left->offset, right.offset);
}

static bool execute(struct cfi_evaluation *evaluation, struct stack *stack,
		    const struct cfi_operation *operation)
{
	uint8_t opcode = operation->opcode;

	if (opcode == DW_OP_breg0 && operation->base == evaluation->pc_register) {
		evaluation->used_pc = true;
		return push(stack, (struct cfi_value){ CFI_BASE_NONE,
						       evaluation->pc + operation->number });
	}
	if (opcode == DW_OP_breg0 || opcode == DW_OP_lit0 ||
	    (opcode >= DW_OP_const1u && opcode <= DW_OP_consts))
		return push(stack, (struct cfi_value){ operation->base, operation->number });
	if (!stack->count)
		return false;

	struct cfi_value *top = &stack->values[stack->count - 1];

	switch (opcode) {
	case DW_OP_dup:
		return push(stack, *top);
	case DW_OP_drop:
		stack->count--;
		return true;
	case DW_OP_plus_uconst:
		add_constant(top, operation->number);
		return true;
	case DW_OP_deref:
		if (top->is_loaded || top->base == CFI_BASE_NONE)
			return false;
		top->is_loaded = true;
		return true;
	default:
		return --stack->count && combine(opcode, top - 1, *top);
	}
}

bool cfi_evaluate(struct cfi_evaluation *evaluation, const struct cfi_rule *rule,
		  struct cfi_value *result)
{
	struct reader expression = reader_over(rule->expression, rule->expression_size,
					       evaluation->cie->instructions.big_endian);
	struct stack stack = { { { CFI_BASE_CFA } }, evaluation->starts_with_cfa };
	struct cfi_operation operation;

	if (expression.size > LONGEST_EXPRESSION)
		return false;
	while (cfi_decode_operation(&expression, &operation)) {
		if (!execute(evaluation, &stack, &operation))
			return false;
	}
	if (expression.failed || !stack.count)
		return false;
	*result = stack.values[stack.count - 1];
	return true;
}
