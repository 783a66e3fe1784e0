#include "arch/go_abi.h"

#include <elf.h>

static const struct go_abi conventions[] = {
	/* rax, rbx, rcx, rdi, rsi and r8 to r11 */
	{ EM_X86_64, { 0, 3, 2, 5, 4, 8, 9, 10, 11 }, 9, 15, 14, false },
	{ EM_AARCH64, { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 }, 16, 16, 28, true },
	{ EM_S390, { 2, 3, 4, 5, 6, 7, 8, 9 }, 8, 16, 13, true },
};

const struct go_abi *go_abi_for(unsigned machine)
{
	for (size_t i = 0; i < ARRAY_SIZE(conventions); i++) {
		if (conventions[i].elf_machine == machine)
			return &conventions[i];
	}
	return NULL;
}
