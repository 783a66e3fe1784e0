#include "arch/decoder.h"

#include <elf.h>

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
