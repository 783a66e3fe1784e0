#include "arch/decoder.h"

#include <elf.h>

#include "arch/arch.h"
#include "arch/x86_decoder.h"

const struct decoder *decoder_for(unsigned machine)
{
	switch (machine) {
	case EM_X86_64:
		return &x86_64_decoder;
	case EM_386:
		return &x86_32_decoder;
	default:
		return NULL;
	}
}

bool condition_holds(const struct condition *condition, uint64_t flags, uint64_t counter)
{
	unsigned row = 0, width = 0;

	for (uint32_t rest = condition->flags; rest; rest &= rest - 1)
		row |= (flags >> __builtin_ctz(rest) & 1) << width++;
	if (condition->counter != NOT_A_REGISTER)
		row |= ((counter & condition->counter_mask) == condition->counter_value) << width;
	return condition->truth >> row & 1;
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

uint16_t condition_counter_offset(const struct condition *condition)
{
	return offset_of_register(
		decoder_for(arch_host()->elf_machine)->register_names[condition->counter]);
}
