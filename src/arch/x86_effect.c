/* What an x86 instruction does to the general registers, and when a conditional one acts. */
#include "arch/x86_decoder.h"

static bool is_64_bit(const struct x86_instruction *x86)
{
	return x86->info.machine_mode == ZYDIS_MACHINE_MODE_LONG_64;
}

static bool is_high_byte(ZydisRegister reg)
{
	return reg >= ZYDIS_REGISTER_AH && reg <= ZYDIS_REGISTER_BH;
}

static int dwarf_number(const struct x86_instruction *x86, ZydisRegister reg)
{
	static const int8_t by_encoding[] = {
		0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15
	};
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);

	if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15)
		return NOT_A_REGISTER;
	return is_64_bit(x86) ? by_encoding[whole - ZYDIS_REGISTER_RAX]
			      : (int)(whole - ZYDIS_REGISTER_RAX);
}

static uint32_t set_of(const struct x86_instruction *x86, ZydisRegister reg)
{
	int number = dwarf_number(x86, reg);

	return number == NOT_A_REGISTER ? 0 : 1U << number;
}

static struct operand general(const struct x86_instruction *x86, ZydisRegister reg)
{
	int number = dwarf_number(x86, reg);
	unsigned size = ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, reg) / 8;

	if (number == NOT_A_REGISTER || is_high_byte(reg))
		return (struct operand){ OPERAND_NONE };
	return (struct operand){ OPERAND_REGISTER, size, .partial = size < 4, .reg = number };
}

static struct operand memory(const struct x86_instruction *x86, const ZydisDecodedOperand *operand)
{
	const ZydisDecodedOperandMem *mem = &operand->mem;
	bool is_simple = !mem->index && mem->segment != ZYDIS_REGISTER_FS &&
			 mem->segment != ZYDIS_REGISTER_GS;

	return (struct operand){ OPERAND_MEMORY, MIN(operand->size / 8, UINT8_MAX),
				 .reg = is_simple ? dwarf_number(x86, mem->base) : NOT_A_REGISTER,
				 .value = mem->disp.value };
}

bool x86_effective_address(const struct x86_instruction *x86, struct effective_address *address)
{
	const ZydisDecodedOperandMem *mem = &x86->operands[0].mem;
	bool is_relative = mem->base == ZYDIS_REGISTER_RIP;

	if (x86->operands[0].type != ZYDIS_OPERAND_TYPE_MEMORY ||
	    mem->segment == ZYDIS_REGISTER_FS || mem->segment == ZYDIS_REGISTER_GS)
		return false;
	*address = (struct effective_address){
		.base = dwarf_number(x86, mem->base),
		.index = dwarf_number(x86, mem->index),
		.scale = mem->scale ? __builtin_ctz(mem->scale) : 0,
		.displacement = mem->disp.value + (is_relative ? x86->info.length : 0),
		.is_relative = is_relative,
	};
	return true;
}

static struct operand operand_at(const struct x86_instruction *x86, unsigned index)
{
	const ZydisDecodedOperand *operand = &x86->operands[index];

	switch (index < x86->info.operand_count ? operand->type : ZYDIS_OPERAND_TYPE_UNUSED) {
	case ZYDIS_OPERAND_TYPE_REGISTER:
		return general(x86, operand->reg.value);
	case ZYDIS_OPERAND_TYPE_MEMORY:
		return memory(x86, operand);
	case ZYDIS_OPERAND_TYPE_IMMEDIATE:
		return operand_constant(operand->imm.value.s);
	default:
		return (struct operand){ OPERAND_NONE };
	}
}

static struct operand stack_top(const struct x86_instruction *x86, int offset)
{
	return (struct operand){ OPERAND_MEMORY, x86->info.operand_width / 8,
				 .reg = dwarf_number(x86, ZYDIS_REGISTER_RSP), .value = offset };
}

static void find_register_sets(const struct x86_instruction *x86, struct instruction *instruction)
{
	for (unsigned i = 0; i < x86->info.operand_count; i++) {
		const ZydisDecodedOperand *operand = &x86->operands[i];
		uint32_t counted = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN
					   ? ~set_of(x86, ZYDIS_REGISTER_RSP)
					   : UINT32_MAX;

		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
			instruction->reads |= counted & (set_of(x86, operand->mem.base) |
							 set_of(x86, operand->mem.index));
		if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
			continue;
		if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ)
			instruction->reads |= counted & set_of(x86, operand->reg.value);
		if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			instruction->writes |= counted & set_of(x86, operand->reg.value);
	}
}

enum {
	CARRY = ZYDIS_CPUFLAG_CF,
	PARITY = ZYDIS_CPUFLAG_PF,
	ZERO = ZYDIS_CPUFLAG_ZF,
	SIGN = ZYDIS_CPUFLAG_SF,
	OVERFLOW = ZYDIS_CPUFLAG_OF,
	STATUS_FLAGS = CARRY | PARITY | ZYDIS_CPUFLAG_AF | ZERO | SIGN | OVERFLOW,
	CODE_BELOW = 2,
};

/* The low four bits of a jcc, setcc or cmovcc opcode. An odd code negates the one before it. */
static struct condition coded_condition(unsigned code)
{
	static const struct condition even[] = {
		{ RELATION_OTHER, OVERFLOW, .truth = 0x2 },
		{ RELATION_BELOW, CARRY, .truth = 0x2 },
		{ RELATION_EQUAL, ZERO, .truth = 0x2 },
		{ RELATION_NOT_ABOVE, CARRY | ZERO, .truth = 0xe },
		{ RELATION_NEGATIVE, SIGN, .truth = 0x2 },
		{ RELATION_OTHER, PARITY, .truth = 0x2 },
		{ RELATION_LESS, SIGN | OVERFLOW, .truth = 0x6 },
		{ RELATION_NOT_GREATER, ZERO | SIGN | OVERFLOW, .truth = 0xbe },
	};
	struct condition condition = even[code >> 1 & 7];

	condition.counter = NOT_A_REGISTER;
	if (code & 1)
		condition_negate(&condition);
	return condition;
}

/* loopne, loope, loop and jrcxz, in the order of their opcodes. A loop counts down, then tests. */
static struct condition counted_condition(const struct x86_instruction *x86)
{
	static const struct condition kinds[] = {
		{ RELATION_OTHER, ZERO, .counter_value = 1, .truth = 0x11 },
		{ RELATION_OTHER, ZERO, .counter_value = 1, .truth = 0x22 },
		{ RELATION_OTHER, 0, .counter_value = 1, .truth = 0x5 },
		{ RELATION_OTHER, 0, .counter_value = 0, .truth = 0x2 },
	};
	struct condition condition = kinds[x86->info.opcode & 3];

	condition.counter = dwarf_number(x86, ZYDIS_REGISTER_RCX);
	condition.counter_mask = UINT64_MAX >> (64 - x86->info.address_width);
	return condition;
}

static void set(struct instruction *instruction, enum operation operation, struct operand to,
		struct operand left, struct operand right)
{
	bool is_unary = operation == OPERATION_MOVE || operation == OPERATION_EXTEND;
	bool has_result = operation != OPERATION_COMPARE && operation != OPERATION_TEST;

	if (!left.kind || (!is_unary && !right.kind) || (has_result && !to.kind))
		return;
	instruction->operation = operation;
	instruction->to = to;
	instruction->left = left;
	instruction->right = right;
}

static void select_by(struct instruction *instruction, unsigned code, struct operand to,
		      struct operand left, struct operand right)
{
	set(instruction, OPERATION_SELECT, to, left, right);
	instruction->is_conditional = true;
	instruction->condition = coded_condition(code);
}

static enum operation binary_operation(ZydisMnemonic mnemonic)
{
	switch (mnemonic) {
	case ZYDIS_MNEMONIC_ADD:
		return OPERATION_ADD;
	case ZYDIS_MNEMONIC_SUB:
		return OPERATION_SUBTRACT;
	case ZYDIS_MNEMONIC_AND:
		return OPERATION_AND;
	case ZYDIS_MNEMONIC_OR:
		return OPERATION_OR;
	case ZYDIS_MNEMONIC_XOR:
		return OPERATION_XOR;
	case ZYDIS_MNEMONIC_SHL:
		return OPERATION_SHIFT_LEFT;
	case ZYDIS_MNEMONIC_SHR:
		return OPERATION_SHIFT_RIGHT;
	case ZYDIS_MNEMONIC_SAR:
		return OPERATION_SHIFT_SIGNED;
	default:
		return OPERATION_OTHER;
	}
}

static void describe_arithmetic(const struct x86_instruction *x86, struct instruction *instruction)
{
	struct operand first = operand_at(x86, 0), second = operand_at(x86, 1), none = { 0 };
	ZydisMnemonic mnemonic = x86->info.mnemonic;
	bool with_itself = first.kind == OPERAND_REGISTER && second.kind == OPERAND_REGISTER &&
			   first.reg == second.reg;

	if (with_itself && (mnemonic == ZYDIS_MNEMONIC_XOR || mnemonic == ZYDIS_MNEMONIC_SUB))
		set(instruction, OPERATION_MOVE, first, operand_constant(0), none);
	else if (with_itself && mnemonic == ZYDIS_MNEMONIC_SBB)
		select_by(instruction, CODE_BELOW, first, operand_constant(-1),
			  operand_constant(0));
	else if (with_itself && mnemonic == ZYDIS_MNEMONIC_TEST)
		set(instruction, OPERATION_COMPARE, none, first, operand_constant(0));
	else if (mnemonic == ZYDIS_MNEMONIC_TEST)
		set(instruction, OPERATION_TEST, none, first, second);
	else if (mnemonic == ZYDIS_MNEMONIC_CMP)
		set(instruction, OPERATION_COMPARE, none, first, second);
	else if (mnemonic == ZYDIS_MNEMONIC_OR && second.kind == OPERAND_CONSTANT &&
		 second.value == -1)
		set(instruction, OPERATION_MOVE, first, second, none);
	else if (mnemonic == ZYDIS_MNEMONIC_NEG)
		set(instruction, OPERATION_SUBTRACT, first, operand_constant(0), first);
	else if (mnemonic == ZYDIS_MNEMONIC_NOT)
		set(instruction, OPERATION_XOR, first, first, operand_constant(-1));
	else if (mnemonic == ZYDIS_MNEMONIC_INC || mnemonic == ZYDIS_MNEMONIC_DEC)
		set(instruction, OPERATION_ADD, first, first,
		    operand_constant(mnemonic == ZYDIS_MNEMONIC_INC ? 1 : -1));
	else if (mnemonic == ZYDIS_MNEMONIC_IMUL && x86->info.operand_count_visible == 3)
		set(instruction, OPERATION_MULTIPLY, first, second, operand_at(x86, 2));
	else if (binary_operation(mnemonic))
		set(instruction, binary_operation(mnemonic), first, first, second);
	instruction->tests_result = instruction->operation >= OPERATION_AND &&
				    instruction->operation <= OPERATION_XOR &&
				    mnemonic != ZYDIS_MNEMONIC_NOT;
}

/* lea of base + displacement is a sum. */
static void describe_address(const struct x86_instruction *x86, struct instruction *instruction)
{
	const ZydisDecodedOperandMem *mem = &x86->operands[1].mem;

	if (!mem->index)
		set(instruction, OPERATION_ADD, operand_at(x86, 0), general(x86, mem->base),
		    operand_constant(mem->disp.value));
}

static void describe_leave(const struct x86_instruction *x86, struct instruction *instruction)
{
	bool wide = is_64_bit(x86);

	set(instruction, OPERATION_ADD,
	    general(x86, wide ? ZYDIS_REGISTER_RSP : ZYDIS_REGISTER_ESP),
	    general(x86, wide ? ZYDIS_REGISTER_RBP : ZYDIS_REGISTER_EBP),
	    operand_constant(wide ? 8 : 4));
}

static void describe_by_mnemonic(const struct x86_instruction *x86, struct instruction *instruction)
{
	struct operand first = operand_at(x86, 0), second = operand_at(x86, 1), none = { 0 };

	switch (x86->info.mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVZX:
		set(instruction, OPERATION_MOVE, first, second, none);
		break;
	case ZYDIS_MNEMONIC_MOVSX:
	case ZYDIS_MNEMONIC_MOVSXD:
	case ZYDIS_MNEMONIC_CWDE:
	case ZYDIS_MNEMONIC_CDQE:
		set(instruction, OPERATION_EXTEND, first, second, none);
		break;
	case ZYDIS_MNEMONIC_LEA:
		describe_address(x86, instruction);
		break;
	case ZYDIS_MNEMONIC_LEAVE:
		describe_leave(x86, instruction);
		break;
	default:
		describe_arithmetic(x86, instruction);
	}
}

static void describe_by_category(const struct x86_instruction *x86, struct instruction *instruction)
{
	struct operand first = operand_at(x86, 0), none = { 0 };
	bool is_explicit = x86->info.operand_count_visible;
	int width = x86->info.operand_width / 8;

	switch (x86->info.meta.category) {
	case ZYDIS_CATEGORY_CMOV:
		select_by(instruction, x86->info.opcode, first, operand_at(x86, 1), first);
		break;
	case ZYDIS_CATEGORY_SETCC:
		select_by(instruction, x86->info.opcode, first, operand_constant(1),
			  operand_constant(0));
		break;
	case ZYDIS_CATEGORY_PUSH:
		instruction->stack_change = -width;
		instruction->to = stack_top(x86, -width);
		set(instruction, OPERATION_MOVE, instruction->to, is_explicit ? first : none, none);
		break;
	case ZYDIS_CATEGORY_POP:
		instruction->stack_change = width;
		set(instruction, OPERATION_MOVE, is_explicit ? first : none, stack_top(x86, 0),
		    none);
		break;
	default:
		describe_by_mnemonic(x86, instruction);
	}
}

void x86_describe_effect(const struct x86_instruction *x86, struct instruction *instruction)
{
	const ZydisAccessedFlags *flags = x86->info.cpu_flags;
	const ZydisDecodedOperand *first = &x86->operands[0];

	if (instruction->is_padding)
		return;
	find_register_sets(x86, instruction);
	instruction->sets_flags =
		flags && (flags->modified | flags->set_0 | flags->set_1 | flags->undefined);
	instruction->reads_flags = flags && flags->tested & STATUS_FLAGS;
	instruction->overwrites_flags = flags &&
					!(STATUS_FLAGS & ~(flags->modified | flags->set_0 |
							   flags->set_1 | flags->undefined)) &&
					(x86->info.meta.category == ZYDIS_CATEGORY_BINARY ||
					 x86->info.meta.category == ZYDIS_CATEGORY_LOGICAL);
	if (x86->info.operand_count_visible && first->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
		instruction->to = operand_at(x86, 0);
	if (instruction->control == CONTROL_NEXT)
		describe_by_category(x86, instruction);
	else if (instruction->is_indirect && !instruction->is_system_call)
		instruction->left = operand_at(x86, 0);
	else if (instruction->is_conditional && x86->info.opcode >= 0xe0)
		instruction->condition = counted_condition(x86);
	else if (instruction->is_conditional)
		instruction->condition = coded_condition(x86->info.opcode);
}
