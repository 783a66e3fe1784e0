/* What an s390x instruction does to the general registers and the condition code. */
#include "arch/s390x_decoder.h"
#include "arch/s390x_opcodes.h"

/* `first` is the result, and a source too unless there is a `third`. */
struct operands {
	struct operand first, second, third;
	unsigned mask; /* of a SELECT */
};

struct operand s390x_register(const struct s390x_instruction *z, unsigned first, unsigned size)
{
	return (struct operand){ size ? OPERAND_REGISTER : OPERAND_NONE, size, .partial = size < 8,
				 .reg = (int8_t)s390x_field(z, first, 4) };
}

/* As a base or an index, register 0 means none. */
static struct operand memory(const struct s390x_instruction *z, struct instruction *instruction,
			     unsigned base_field, unsigned index, unsigned size)
{
	unsigned base = s390x_field(z, base_field, 4), group = z->opcode >> 8;
	struct operand operand = { OPERAND_MEMORY, size, .reg = (int8_t)(base | index),
				   .value = (int64_t)s390x_field(z, base_field + 4, 12) };

	if (group == 0xe3 || group == 0xeb)
		operand.value += s390x_signed(z, 32, 8) * 4096;
	if (!base == !index)
		operand.reg = NOT_A_REGISTER;
	instruction->reads |= (1U << base | 1U << index) & ~1U;
	return operand;
}

static struct operand immediate(const struct s390x_instruction *z, const struct s390x_opcode *row,
				unsigned first, unsigned width)
{
	return operand_constant(row->traits & LOGICAL ? (int64_t)s390x_field(z, first, width)
						      : s390x_signed(z, first, width));
}

static struct operands in_registers(const struct s390x_instruction *z,
				    const struct s390x_opcode *row)
{
	unsigned field = row->format == RR ? 8 : 24;
	struct operands found = { s390x_register(z, field, row->first),
				  s390x_register(z, field + 4, row->second),
				  .mask = s390x_field(z, row->format == RRF ? 20 : 16, 4) };

	if (row->format == RRF)
		found.third = s390x_register(z, 16, row->second);
	return found;
}

static struct operands in_memory(const struct s390x_instruction *z, const struct s390x_opcode *row,
				 struct instruction *instruction)
{
	unsigned size = row->format == SS ? MIN(s390x_field(z, 8, 8) + 1, UINT8_MAX) : row->first;
	struct operands found = { memory(z, instruction, 16, 0, size) };

	if (row->format == SS)
		found.second = memory(z, instruction, 32, 0, size);
	else
		found.second = immediate(z, row, row->format == SI ? 8 : 32, 8 * row->second);
	return found;
}

/* A shift takes the low six bits of an address for its distance. */
static void find_shift(const struct s390x_instruction *z, struct instruction *instruction,
		       struct operands *found)
{
	struct operand address = memory(z, instruction, 16, 0, 1);
	int64_t distance = address.value & 63;

	found->second =
		instruction->length == 6 ? s390x_register(z, 12, found->first.size) : found->first;
	if (address.reg == NOT_A_REGISTER && distance < INT64_C(8) * found->first.size)
		found->third = operand_constant(distance);
}

static struct operands find_operands(const struct s390x_instruction *z,
				     const struct s390x_opcode *row,
				     struct instruction *instruction)
{
	struct operands found = { s390x_register(z, 8, row->first), .mask = s390x_field(z, 12, 4) };

	switch (row->format) {
	case RX:
	case RSY:
		found.second =
			memory(z, instruction, 16, row->format == RX ? found.mask : 0, row->second);
		return found;
	case RS:
		find_shift(z, instruction, &found);
		return found;
	case RI:
		found.second = immediate(z, row, 16, 8 * row->second);
		return found;
	case RI_PART:
		found.second =
			operand_constant((int64_t)(s390x_field(z, 16, 8 * instruction->length - 16)
						   << 8 * row->second));
		return found;
	case RIE:
		found.second = s390x_register(z, 12, row->first);
		found.third = immediate(z, row, 16, 16);
		return found;
	case RELATIVE:
		instruction->reference = instruction->address + 2 * s390x_signed(z, 16, 32);
		found.second =
			(struct operand){ OPERAND_MEMORY, row->second, .reg = NOT_A_REGISTER };
		return found;
	case SI:
	case SIL:
	case SS:
		return in_memory(z, row, instruction);
	default:
		return in_registers(z, row);
	}
}

static bool are_same(const struct operand *a, const struct operand *b)
{
	return a->kind == b->kind && a->reg == b->reg && a->value == b->value &&
	       a->reg != NOT_A_REGISTER;
}

static void describe_copy(struct instruction *instruction, const struct s390x_opcode *row,
			  const struct operands *found)
{
	if (row->traits & TESTS && row->operation == OPERATION_MOVE &&
	    are_same(&found->first, &found->second)) {
		instruction_set(instruction, OPERATION_COMPARE, found->first, operand_constant(0));
		return;
	}
	instruction->to = found->first;
	instruction->tests_result = row->traits & TESTS;
	instruction_set(instruction, row->operation, found->second, (struct operand){ 0 });
}

static void describe_arithmetic(struct instruction *instruction, const struct s390x_opcode *row,
				const struct operands *found)
{
	struct operand left = found->first, right = found->second;

	if (found->third.kind || row->format == RS) {
		left = found->second;
		right = found->third;
	} else if (row->traits & NEGATES) {
		left = operand_constant(0);
	} else if (row->traits & ADDRESS) {
		left = (struct operand){ right.reg == NOT_A_REGISTER ? OPERAND_NONE
								     : OPERAND_REGISTER,
					 8, .reg = right.reg };
		right = operand_constant(right.value);
	}
	instruction->to = found->first;
	if (row->operation == OPERATION_XOR && are_same(&left, &right))
		instruction_set(instruction, OPERATION_MOVE, operand_constant(0),
				(struct operand){ 0 });
	else
		instruction_set(instruction, row->operation, left, right);
}

static void describe_select(struct instruction *instruction, const struct operands *found)
{
	instruction->to = found->first;
	instruction->is_conditional = true;
	instruction->condition = s390x_condition(found->mask);
	instruction_set(instruction, OPERATION_SELECT, found->second,
			found->third.kind ? found->third : found->first);
}

/* The range may wrap around from r15 to r0. */
static void describe_multiple(const struct s390x_instruction *z, const struct s390x_opcode *row,
			      struct instruction *instruction)
{
	unsigned first = s390x_field(z, 8, 4), count = (s390x_field(z, 12, 4) - first) % 16 + 1;
	uint32_t range = ((1U << count) - 1) << first;
	struct operand place = memory(z, instruction, 16, 0, row->first);

	range = (range | range >> 16) & 0xffff;
	*(row->traits & STORES ? &instruction->reads : &instruction->writes) |= range;
	if (!(row->traits & STORES) || !(range >> S390X_LINK & 1))
		return;
	/* Of the registers that a prologue saves, only the return address is tracked. */
	instruction->to = place;
	instruction->to.value += (int64_t)((S390X_LINK - first) % 16 * row->first);
	instruction_set(instruction, OPERATION_MOVE,
			(struct operand){ OPERAND_REGISTER, row->first, .reg = S390X_LINK },
			(struct operand){ 0 });
}

static uint32_t pair_at(const struct s390x_instruction *z, unsigned field)
{
	return 3U << (s390x_field(z, field, 4) & ~1U);
}

/* Outside these groups, an instruction is for floats, vectors, memory or the system. */
static void assume_the_worst(const struct s390x_instruction *z, struct instruction *instruction)
{
	instruction->sets_flags = true;
	switch (z->opcode >> 8) {
	case 0xb9:
		instruction->writes = pair_at(z, 24);
		break;
	case 0x04 ... 0x1f:
	case 0x40 ... 0x5f:
	case 0x86 ... 0x8f:
	case 0xbb:
	case 0xc8:
	case 0xcc:
	case 0xe3:
	case 0xeb:
	case 0xec:
		/* A register pair starts at an even register; r14 is left out, as r15 is the sp. */
		instruction->writes = 1U << s390x_field(z, 8, 4);
		instruction->writes |= (instruction->writes & 0x1555) << 1;
		break;
	default:
		break;
	}
	instruction->reads = instruction->writes;
}

void s390x_describe_effect(const struct s390x_instruction *z, struct instruction *instruction)
{
	const struct s390x_opcode *row = s390x_opcode_find(z->opcode);

	if (!row) {
		assume_the_worst(z, instruction);
		return;
	}
	if (row->format == MULTIPLE) {
		describe_multiple(z, row, instruction);
		return;
	}

	struct operands found = find_operands(z, row, instruction);

	if (row->traits & STORES)
		found = (struct operands){ found.second, found.first, .mask = found.mask };
	if (row->operation >= OPERATION_COMPARE)
		instruction_set(instruction, row->operation, found.first, found.second);
	else if (row->operation == OPERATION_SELECT)
		describe_select(instruction, &found);
	else if (row->operation == OPERATION_MOVE || row->operation == OPERATION_EXTEND)
		describe_copy(instruction, row, &found);
	else
		describe_arithmetic(instruction, row, &found);
	instruction->is_logical = row->traits & LOGICAL;
	instruction->sets_flags = row->traits & (CC | TESTS) || row->operation >= OPERATION_COMPARE;
	if (instruction->to.kind == OPERAND_REGISTER)
		instruction->writes = operand_registers(&instruction->to);
	if (row->traits & PAIRS)
		instruction->writes = pair_at(z, row->format == RR ? 8 : 24) |
				      pair_at(z, row->format == RR ? 12 : 28);
}
