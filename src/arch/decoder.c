#include "arch/decoder.h"

#include <elf.h>

#include "arch/aarch64_decoder.h"
#include "arch/arch.h"
#include "arch/s390x_decoder.h"
#if HAVE_ZYDIS
#include "arch/x86_decoder.h"
#endif

const struct decoder *decoder_for(unsigned machine)
{
	switch (machine) {
#if HAVE_ZYDIS
	case EM_X86_64:
		return &x86_64_decoder;
	case EM_386:
		return &x86_32_decoder;
#endif
	case EM_AARCH64:
		return &aarch64_decoder;
	case EM_S390:
		return &s390x_decoder;
	default:
		return NULL;
	}
}

void instruction_set(struct instruction *instruction, enum operation operation, struct operand left,
		     struct operand right)
{
	bool is_unary = operation == OPERATION_MOVE || operation == OPERATION_EXTEND;
	bool has_result = operation != OPERATION_COMPARE && operation != OPERATION_TEST;

	instruction->reads |= operand_registers(&left) | operand_registers(&right);
	if (operation == OPERATION_OTHER || !left.kind || (!is_unary && !right.kind) ||
	    (has_result && !instruction->to.kind))
		return;
	instruction->operation = operation;
	instruction->left = left;
	instruction->right = right;
}

static enum order order_of(const struct condition *condition, const uint64_t *registers)
{
	uint64_t left = registers[condition->counter] +
			(condition->has_stride ? registers[condition->stride] : 0);
	uint64_t right =
		condition->has_rival ? registers[condition->rival] : condition->counter_value;

	left = (left & condition->counter_mask) ^ condition->sign;
	right = (right & condition->counter_mask) ^ condition->sign;
	return left == right ? ORDER_EQUAL : left < right ? ORDER_BELOW : ORDER_ABOVE;
}

bool condition_holds(const struct condition *condition, uint64_t flags, const uint64_t *registers)
{
	unsigned row = 0, width = 0;

	for (uint64_t rest = condition->flags; rest; rest &= rest - 1)
		row |= (flags >> __builtin_ctzll(rest) & 1) << width++;
	if (condition->counter != NOT_A_REGISTER)
		row |= order_of(condition, registers) << width;
	return condition->truth >> row & 1;
}

void condition_negate(struct condition *condition)
{
	condition->truth ^= (1U << (1U << __builtin_popcountll(condition->flags))) - 1;
	if (condition->relation != RELATION_OTHER)
		condition->relation ^= 1;
}

static uint16_t offset_of_register(const char *name)
{
	const struct arch_register *candidate = arch_host()->registers;

	while (strcmp(candidate->name, name))
		candidate++;
	return candidate->offset;
}

uint16_t condition_flags_offset(void)
{
	return offset_of_register(decoder_for(arch_host()->elf_machine)->flags_name);
}

uint16_t condition_register_offset(int number)
{
	return offset_of_register(decoder_for(arch_host()->elf_machine)->register_names[number]);
}
