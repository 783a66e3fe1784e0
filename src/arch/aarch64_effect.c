/* What an arm64 instruction does to the general registers, by the groups of the encoding. */
#include "arch/aarch64_decoder.h"

/* Bit positions of the register fields. */
enum {
	RD = 0,
	RN = 5,
	RT2 = 10,
	RM = 16,
};

static const struct operand none;

static bool bit(uint32_t word, unsigned number)
{
	return word >> number & 1;
}

static unsigned width_of(uint32_t word)
{
	return bit(word, 31) ? 8 : 4;
}

static struct operand register_or_stack(uint32_t word, unsigned lowest, unsigned size)
{
	return (struct operand){ OPERAND_REGISTER, size,
				 .reg = (int8_t)aarch64_field(word, lowest, 5) };
}

struct operand aarch64_register(uint32_t word, unsigned lowest, unsigned size)
{
	return aarch64_field(word, lowest, 5) == 31 ? operand_constant(0)
						    : register_or_stack(word, lowest, size);
}

static struct operand source(uint32_t word, unsigned lowest)
{
	return aarch64_register(word, lowest, width_of(word));
}

static uint32_t set_at(uint32_t word, unsigned lowest)
{
	struct operand operand = source(word, lowest);

	return operand_registers(&operand);
}

/* A result for the zero register is thrown away. */
static void produce(struct instruction *instruction, struct operand to, enum operation operation,
		    struct operand left, struct operand right)
{
	if (to.kind != OPERAND_REGISTER)
		return;
	instruction->to = to;
	instruction->writes |= operand_registers(&to);
	instruction_set(instruction, operation, left, right);
}

static void produce_other(uint32_t word, struct instruction *instruction, uint32_t reads)
{
	instruction->reads |= reads;
	produce(instruction, source(word, RD), OPERATION_OTHER, none, none);
}

/* With the zero register for a result, subs is cmp and adds is cmn. */
static void describe_sum(uint32_t word, struct instruction *instruction, struct operand left,
			 struct operand right, bool may_write_stack)
{
	bool subtracts = bit(word, 30), is_constant = right.kind == OPERAND_CONSTANT;
	struct operand to = may_write_stack && !bit(word, 29)
				    ? register_or_stack(word, RD, width_of(word))
				    : source(word, RD);

	instruction->sets_flags = bit(word, 29);
	if (to.kind != OPERAND_REGISTER && instruction->sets_flags && (subtracts || is_constant))
		instruction_set(instruction, OPERATION_COMPARE, left,
				subtracts ? right : operand_constant(-right.value));
	else if (is_constant && !right.value)
		produce(instruction, to, OPERATION_MOVE, left, none);
	else
		produce(instruction, to, subtracts ? OPERATION_SUBTRACT : OPERATION_ADD, left,
			right);
}

/* With the zero register, ands is tst and orr is mov. */
static void describe_logic(uint32_t word, struct instruction *instruction, struct operand to,
			   struct operand right)
{
	static const enum operation operations[] = { OPERATION_AND, OPERATION_OR, OPERATION_XOR,
						     OPERATION_AND };
	unsigned kind = aarch64_field(word, 29, 2);
	struct operand left = source(word, RN);

	instruction->sets_flags = kind == 3;
	if (kind == 3 && to.kind != OPERAND_REGISTER)
		instruction_set(instruction, OPERATION_TEST, left, right);
	else if (kind == 1 && left.kind == OPERAND_CONSTANT)
		produce(instruction, to, OPERATION_MOVE, right, none);
	else
		produce(instruction, to, operations[kind], left, right);
}

/* Decodes a bitmask immediate: a run of ones, rotated within a repeated element. */
static struct operand bit_pattern(uint32_t word)
{
	unsigned ones = aarch64_field(word, 10, 6), marks = bit(word, 22) << 6 | (ones ^ 63);

	if (marks < 2)
		return none;

	unsigned size = 1U << (31 - __builtin_clz(marks)), turn = aarch64_field(word, 16, 6) % size;
	uint64_t pattern = UINT64_MAX >> (63 - ones % size);

	for (unsigned filled = size; filled < 64; filled *= 2)
		pattern |= pattern << filled;
	return operand_constant((int64_t)(pattern >> turn | pattern << (64 - turn) % 64));
}

static void describe_wide_move(uint32_t word, struct instruction *instruction)
{
	uint64_t value = (uint64_t)aarch64_field(word, 5, 16) << 16 * aarch64_field(word, 21, 2);

	if (bit(word, 29)) /* movk */
		produce_other(word, instruction, set_at(word, RD));
	else
		produce(instruction, source(word, RD), OPERATION_MOVE,
			operand_constant((int64_t)(bit(word, 30) ? value : ~value)), none);
}

/* Extensions and shifts by a constant are special cases of moving a bit-field. */
static void describe_bit_field(uint32_t word, struct instruction *instruction)
{
	unsigned turn = aarch64_field(word, 16, 6), top = aarch64_field(word, 10, 6);
	unsigned last = 8 * width_of(word) - 1;
	bool is_signed = !bit(word, 30), inserts = bit(word, 29);
	struct operand to = source(word, RD), from = source(word, RN);

	if (!inserts && !turn && (top == 7 || top == 15 || top == 31))
		produce(instruction, to, is_signed ? OPERATION_EXTEND : OPERATION_MOVE,
			aarch64_register(word, RN, (top + 1) / 8), none);
	else if (!inserts && top == last)
		produce(instruction, to, is_signed ? OPERATION_SHIFT_SIGNED : OPERATION_SHIFT_RIGHT,
			from, operand_constant(turn));
	else if (!inserts && !is_signed && turn == top + 1)
		produce(instruction, to, OPERATION_SHIFT_LEFT, from, operand_constant(last - top));
	else
		produce_other(word, instruction, set_at(word, RN));
}

/* adrp gives only a page base, not a complete address. */
static void describe_address(uint32_t word, struct instruction *instruction)
{
	int64_t distance = aarch64_signed(word, 5, 19) * 4 + aarch64_field(word, 29, 2);

	produce_other(word, instruction, 0);
	if (bit(word, 31))
		instruction->page = (instruction->address & ~UINT64_C(4095)) + distance * 4096;
	else
		instruction->reference = instruction->address + distance;
}

static void describe_with_constant(uint32_t word, struct instruction *instruction)
{
	switch (aarch64_field(word, 23, 3)) {
	case 0:
	case 1:
		describe_address(word, instruction);
		break;
	case 2:
		describe_sum(word, instruction, register_or_stack(word, RN, width_of(word)),
			     operand_constant(aarch64_field(word, 10, 12) << 12 * bit(word, 22)),
			     true);
		break;
	case 4:
		describe_logic(word, instruction,
			       aarch64_field(word, 29, 2) == 3
				       ? source(word, RD)
				       : register_or_stack(word, RD, width_of(word)),
			       bit_pattern(word));
		break;
	case 5:
		describe_wide_move(word, instruction);
		break;
	case 6:
		describe_bit_field(word, instruction);
		break;
	default:
		produce_other(word, instruction, set_at(word, RN));
	}
}

/* csinc, csinv and csneg change their second source, which is a constant if that is 0. */
static void describe_select(uint32_t word, struct instruction *instruction)
{
	bool inverts = bit(word, 30), increments = bit(word, 10);
	struct operand right = source(word, RM);

	if (inverts || increments)
		right = right.kind == OPERAND_CONSTANT ? operand_constant(increments - inverts)
						       : none;
	produce(instruction, source(word, RD), OPERATION_SELECT, source(word, RN), right);
	instruction->is_conditional = instruction->operation == OPERATION_SELECT;
	instruction->condition = aarch64_condition(aarch64_field(word, 12, 4));
}

static void describe_with_registers(uint32_t word, struct instruction *instruction)
{
	unsigned group = bit(word, 28) << 4 | aarch64_field(word, 21, 4);
	bool is_plain = !aarch64_field(word, 10, 6) && !bit(word, 21);
	struct operand right = is_plain ? source(word, RM) : none; /* not shifted or extended */

	instruction->reads = set_at(word, RN) | set_at(word, RM);
	if (group < 8) {
		describe_logic(word, instruction, source(word, RD), right);
	} else if (group < 16) {
		describe_sum(word, instruction, source(word, RN), right, bit(word, 21));
	} else if (group == 18) { /* ccmp */
		instruction->sets_flags = true;
	} else if (group == 20) {
		describe_select(word, instruction);
	} else {
		produce_other(word, instruction, 0);
		instruction->sets_flags = bit(word, 29);
	}
}

/* Writeback updates the base before the access or, if `is_late` (post-index), after it. */
static struct operand indexed(uint32_t word, struct instruction *instruction, unsigned size,
			      int64_t offset, bool moves_base, bool is_late)
{
	struct operand place = { OPERAND_MEMORY, size, .reg = (int8_t)aarch64_field(word, RN, 5),
				 .value = is_late ? 0 : offset };

	instruction->reads |= operand_registers(&place);
	if (moves_base && place.reg == AARCH64_STACK)
		instruction->stack_change = (int)offset;
	else if (moves_base)
		instruction->writes |= operand_registers(&place);
	return place;
}

/* `extended_to` is the register's size if the load keeps the sign, or 0. */
static void transfer(uint32_t word, struct instruction *instruction, struct operand place,
		     bool loads, unsigned extended_to)
{
	bool is_vector = bit(word, 26);

	if (!loads) {
		instruction->to = place;
		if (!is_vector)
			instruction_set(instruction, OPERATION_MOVE,
					aarch64_register(word, RD, place.size), none);
	} else if (!is_vector) {
		produce(instruction, aarch64_register(word, RD, extended_to ?: MAX(place.size, 4)),
			extended_to ? OPERATION_EXTEND : OPERATION_MOVE, place, none);
	}
}

static void describe_pair(uint32_t word, struct instruction *instruction)
{
	bool is_vector = bit(word, 26), loads = bit(word, 22);
	unsigned size = 4U << (is_vector ? word >> 30 : word >> 31),
		 mode = aarch64_field(word, 23, 2);

	transfer(word, instruction,
		 indexed(word, instruction, size, aarch64_signed(word, 15, 7) * size, mode & 1,
			 mode == 1),
		 loads, word >> 30 == 1 ? 8 : 0);
	if (!is_vector)
		*(loads ? &instruction->writes : &instruction->reads) |= set_at(word, RT2);
}

static void describe_single(uint32_t word, struct instruction *instruction)
{
	unsigned size = 1U << (word >> 30), kind = aarch64_field(word, 22, 2);
	unsigned mode = aarch64_field(word, 10, 2);
	bool is_vector = bit(word, 26);
	struct operand place = { OPERAND_MEMORY, is_vector && kind > 1 ? 16 : size,
				 .reg = NOT_A_REGISTER };

	if (bit(word, 24)) {
		place = indexed(word, instruction, place.size,
				(int64_t)aarch64_field(word, 10, 12) * place.size, false, false);
	} else if (!bit(word, 21)) {
		place = indexed(word, instruction, place.size, aarch64_signed(word, 12, 9),
				mode & 1, mode == 1);
	} else if (mode == 2) {
		instruction->reads = set_at(word, RN) | set_at(word, RM);
	} else { /* an atomic operation, or a load that authenticates */
		produce_other(word, instruction, set_at(word, RN) | set_at(word, RM));
		return;
	}
	if (is_vector || size < 8 || kind < 2) /* else it is a prefetch */
		transfer(word, instruction, place, is_vector ? kind & 1 : kind,
			 kind < 2 ? 0 : 16 >> (kind - 1));
}

static void describe_ordered(uint32_t word, struct instruction *instruction)
{
	bool loads = bit(word, 22), is_pair = bit(word, 21), is_exclusive = !bit(word, 23);
	struct operand place = indexed(word, instruction, 1U << (word >> 30), 0, false, false);

	if (is_pair && (!is_exclusive || !bit(word, 31))) { /* cas, casp */
		instruction->writes = set_at(word, RM) | (is_exclusive ? set_at(word, RM) << 1 : 0);
	} else {
		transfer(word, instruction, place, loads, 0);
		if (is_exclusive) {
			instruction->writes |= loads ? set_at(word, RT2) : set_at(word, RM);
			instruction->reserves = loads;
			instruction->releases = !loads;
		}
	}
	if (is_exclusive)
		instruction->uprobe_hazard = instruction->kprobe_hazard =
			"an exclusive access, which probes refuse";
}

static void describe_access(uint32_t word, struct instruction *instruction)
{
	if ((word & 0x3f000000) == 0x08000000) {
		describe_ordered(word, instruction);
	} else if ((word & 0x38000000) == 0x28000000) {
		describe_pair(word, instruction);
	} else if ((word & 0x38000000) == 0x38000000) {
		describe_single(word, instruction);
	} else if ((word & 0x3b000000) == 0x18000000) {
		instruction->reference = instruction->address + 4 * aarch64_signed(word, 5, 19);
		if (!bit(word, 26) && word >> 30 != 3)
			produce_other(word, instruction, 0);
	} else if (bit(word, 26)) { /* several vectors */
		instruction->writes = (uint32_t)bit(word, 23) << aarch64_field(word, RN, 5);
	} else {
		instruction->writes = set_at(word, RD) | set_at(word, RN) | set_at(word, RM);
	}
}

/* Few SIMD and floating-point instructions touch the general registers or the flags. */
static void describe_vector(uint32_t word, struct instruction *instruction)
{
	bool converts = (word & 0x5f20fc00) == 0x1e200000 || (word & 0x5f200000) == 0x1e000000;
	unsigned how = aarch64_field(word, 16, 3);

	if ((converts && how != 2 && how != 3 && how != 7) ||
	    (word & 0xbfe0ec00) == 0x0e002c00) /* smov, umov */
		produce_other(word, instruction, 0);
	instruction->sets_flags = (word & 0x5f203c00) == 0x1e202000 || /* fcmp */
				  (word & 0x5f200c00) == 0x1e200400;   /* fccmp */
}

void aarch64_describe_effect(uint32_t word, struct instruction *instruction)
{
	if ((word & 0x1c000000) == 0x10000000) {
		describe_with_constant(word, instruction);
	} else if ((word & 0x0e000000) == 0x0a000000) {
		describe_with_registers(word, instruction);
	} else if ((word & 0x0a000000) == 0x08000000) {
		describe_access(word, instruction);
	} else if ((word & 0x0e000000) == 0x0e000000) {
		describe_vector(word, instruction);
	} else { /* scalable vectors and matrices, some of which count into a general register */
		instruction->writes = set_at(word, RD);
		instruction->sets_flags = true;
	}
}
