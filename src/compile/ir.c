#include "compile/ir.h"

#include <string.h>

struct ir_function *ir_function_create(struct arena *arena, const char *name)
{
	struct ir_function *ir = ARENA_NEW(arena, struct ir_function, .arena = arena, .name = name);

	ir_variable(ir);
	ir_label(ir);
	return ir;
}

struct ir_value ir_variable(struct ir_function *ir)
{
	vec_push_in(ir->arena, &ir->registers, { 0 });
	return (struct ir_value){ .kind = VALUE_REGISTER, .id = ir->registers.count - 1 };
}

static void append(struct ir_function *ir, struct ir_insn instruction)
{
	vec_push_in(ir->arena, &ir->code, instruction);
}

static struct ir_value define(struct ir_function *ir, struct ir_insn instruction)
{
	struct ir_value result = ir_variable(ir);

	instruction.result = result.id;
	append(ir, instruction);
	return result;
}

static struct ir_value fitting_in(struct ir_function *ir, struct ir_value value, unsigned bits,
				  bool is_signed)
{
	ir->registers.items[value.id].bits = bits;
	ir->registers.items[value.id].is_signed = is_signed;
	return value;
}

void ir_move(struct ir_function *ir, struct ir_value variable, struct ir_value value)
{
	append(ir, (struct ir_insn){ IR_MOVE, .result = variable.id, .in = { value } });
}

struct ir_value ir_tracked(struct ir_function *ir, struct ir_value value)
{
	if (value.kind == VALUE_REGISTER)
		ir->registers.items[value.id].tracked = true;
	return value;
}

static uint64_t compute(uint8_t code, uint64_t left, uint64_t right)
{
	switch (code) {
	case BPF_ADD:
		return left + right;
	case BPF_SUB:
		return left - right;
	case BPF_MUL:
		return left * right;
	case BPF_DIV:
		return right ? left / right : 0;
	case BPF_MOD:
		return right ? left % right : left;
	case BPF_AND:
		return left & right;
	case BPF_OR:
		return left | right;
	case BPF_XOR:
		return left ^ right;
	case BPF_LSH:
		return left << (right & 63);
	case BPF_RSH:
		return left >> (right & 63);
	default:
		return (int64_t)left >> (right & 63);
	}
}

static bool is_shift(uint8_t code)
{
	return code == BPF_LSH || code == BPF_RSH || code == BPF_ARSH;
}

static bool commutes(uint8_t code)
{
	return code == BPF_ADD || code == BPF_MUL || code == BPF_AND || code == BPF_OR ||
	       code == BPF_XOR;
}

/* An operation with a constant on the right, in its cheapest form. */
static struct ir_value alu_by_constant(struct ir_function *ir, uint8_t code, struct ir_value left,
				       uint64_t right)
{
	bool power_of_two = right && !(right & (right - 1));

	if (power_of_two && (code == BPF_MUL || code == BPF_DIV))
		return alu_by_constant(ir, code == BPF_MUL ? BPF_LSH : BPF_RSH, left,
				       __builtin_ctzll(right));
	if (power_of_two && code == BPF_MOD)
		return alu_by_constant(ir, BPF_AND, left, right - 1);
	if (is_shift(code))
		right &= 63;
	if (!right)
		return code == BPF_AND || code == BPF_MUL || code == BPF_DIV ? constant(0) : left;
	if (code == BPF_AND && right == UINT64_MAX)
		return left;

	struct ir_value result =
		define(ir, (struct ir_insn){ IR_ALU, code, .in = { left, constant(right) } });

	if (code == BPF_AND)
		return fitting_in(ir, result, 64 - __builtin_clzll(right), false);
	if (code == BPF_RSH || code == BPF_ARSH)
		return fitting_in(ir, result, 64 - right, code == BPF_ARSH);
	return result;
}

struct ir_value ir_alu(struct ir_function *ir, uint8_t code, struct ir_value left,
		       struct ir_value right)
{
	if (ir_is_constant(left) && ir_is_constant(right))
		return constant(compute(code, left.number, right.number));
	if (ir_is_constant(right))
		return alu_by_constant(ir, code, left, right.number);
	if (ir_is_constant(left) && commutes(code))
		return alu_by_constant(ir, code, right, left.number);
	return define(ir, (struct ir_insn){ IR_ALU, code, .in = { left, right } });
}

struct ir_value ir_extend(struct ir_function *ir, struct ir_value value, unsigned size,
			  bool is_signed)
{
	unsigned bits = size * 8;

	if (bits >= 64)
		return value;
	if (ir_is_constant(value))
		return constant(compute(is_signed ? BPF_ARSH : BPF_RSH,
					compute(BPF_LSH, value.number, 64 - bits), 64 - bits));

	const struct ir_register *known = &ir->registers.items[value.id];

	if (known->bits &&
	    (known->is_signed == is_signed ? known->bits <= bits : is_signed && known->bits < bits))
		return value;
	value = define(ir, (struct ir_insn){ IR_EXTEND, is_signed, size, .in = { value } });
	return fitting_in(ir, value, bits, is_signed);
}

struct ir_value ir_to_big_endian(struct ir_function *ir, struct ir_value value, unsigned size)
{
	value = define(ir, (struct ir_insn){ IR_TO_BIG_ENDIAN, .size = size, .in = { value } });
	return fitting_in(ir, value, size * 8, false);
}

struct ir_value ir_index(struct ir_function *ir, struct ir_value base, struct ir_value offset,
			 uint32_t limit)
{
	if (ir_is_constant(offset))
		return displaced(base, (uint64_t)offset.number > limit ? 0 : offset.number);
	return ir_tracked(ir, define(ir, (struct ir_insn){ IR_INDEX, .in = { base, offset,
									     constant(limit) } }));
}

struct ir_value ir_memory(struct ir_function *ir, struct ir_value memory, struct ir_value offset,
			  bool aligned)
{
	return ir_tracked(
		ir, define(ir, (struct ir_insn){ IR_MEMORY, aligned, .in = { memory, offset } }));
}

struct ir_value ir_load(struct ir_function *ir, struct ir_value pointer, unsigned size)
{
	struct ir_value value =
		define(ir, (struct ir_insn){ IR_LOAD, .size = size, .in = { pointer } });

	return fitting_in(ir, value, size * 8, false);
}

void ir_store(struct ir_function *ir, struct ir_value pointer, unsigned size, struct ir_value value)
{
	if (ir_is_constant(value))
		value = ir_extend(ir, value, size, true); /* so that it fits an immediate */
	append(ir, (struct ir_insn){ IR_STORE, .size = size, .in = { pointer, value } });
}

struct ir_value ir_atomic_add(struct ir_function *ir, struct ir_value pointer, unsigned size,
			      struct ir_value addend)
{
	return define(ir,
		      (struct ir_insn){ IR_ATOMIC_ADD, .size = size, .in = { pointer, addend } });
}

struct ir_value ir_argument(struct ir_function *ir, unsigned number)
{
	return define(ir, (struct ir_insn){ IR_CONTEXT, .code = number });
}

void ir_set_frame(struct ir_function *ir, struct ir_value pointer)
{
	append(ir, (struct ir_insn){ IR_SET_FRAME, .in = { pointer } });
}

struct ir_value ir_begin_with_frame(struct ir_function *ir, struct ir_value memory)
{
	struct ir_value context = ir_tracked(ir, ir_argument(ir, 1));

	ir->takes_frame = true;
	ir_set_frame(ir, ir_memory(ir, memory, ir_argument(ir, 0), true));
	return context;
}

struct ir_value ir_call_with(struct ir_function *ir, const char *callee, enum bpf_func_id helper,
			     const struct ir_value arguments[IR_MAX_INPUTS])
{
	struct ir_insn call = { IR_CALL, .callee = callee, .target = helper };

	memcpy(call.in, arguments, sizeof(call.in));
	return define(ir, call);
}

label ir_label(struct ir_function *ir)
{
	return ir->label_count++;
}

void ir_place(struct ir_function *ir, label place)
{
	append(ir, (struct ir_insn){ IR_LABEL, .target = place });
}

void ir_jump(struct ir_function *ir, label target)
{
	append(ir, (struct ir_insn){ IR_JUMP, .target = target });
}

static const struct jump_condition {
	uint8_t code, opposite, mirrored;
	bool is_signed, if_less, if_equal, if_greater;
} conditions[] = {
	{ BPF_JEQ, BPF_JNE, BPF_JEQ, false, false, true, false },
	{ BPF_JNE, BPF_JEQ, BPF_JNE, false, true, false, true },
	{ BPF_JLT, BPF_JGE, BPF_JGT, false, true, false, false },
	{ BPF_JLE, BPF_JGT, BPF_JGE, false, true, true, false },
	{ BPF_JGT, BPF_JLE, BPF_JLT, false, false, false, true },
	{ BPF_JGE, BPF_JLT, BPF_JLE, false, false, true, true },
	{ BPF_JSLT, BPF_JSGE, BPF_JSGT, true, true, false, false },
	{ BPF_JSLE, BPF_JSGT, BPF_JSGE, true, true, true, false },
	{ BPF_JSGT, BPF_JSLE, BPF_JSLT, true, false, false, true },
	{ BPF_JSGE, BPF_JSLT, BPF_JSLE, true, false, true, true },
};

static const struct jump_condition *condition_of(uint8_t code)
{
	const struct jump_condition *condition = conditions;

	while (condition->code != code)
		condition++;
	return condition;
}

uint8_t opposite_condition(uint8_t code)
{
	return condition_of(code)->opposite;
}

static bool holds(const struct jump_condition *condition, int64_t left, int64_t right)
{
	if (left == right)
		return condition->if_equal;
	if (condition->is_signed ? left < right : (uint64_t)left < (uint64_t)right)
		return condition->if_less;
	return condition->if_greater;
}

void ir_branch(struct ir_function *ir, uint8_t code, struct ir_value left, struct ir_value right,
	       label target)
{
	if (!ir_is_constant(left))
		append(ir, (struct ir_insn){ IR_BRANCH, code, .target = target,
					     .in = { left, right } });
	else if (!ir_is_constant(right))
		ir_branch(ir, condition_of(code)->mirrored, right, left, target);
	else if (holds(condition_of(code), left.number, right.number))
		ir_jump(ir, target);
}

void ir_return(struct ir_function *ir, struct ir_value value)
{
	append(ir, (struct ir_insn){ IR_RETURN, .in = { value } });
}
