#include "arch/frame_abi.h"

#include <elf.h>

static const struct frame_register i386_registers[] = {
	{ "eax", 10 }, { "ecx", 11 }, { "edx", 12 }, { "ebx", 5 },  { "esp", 19 },
	{ "ebp", 4 },  { "esi", 13 }, { "edi", 14 }, { "eip", 16 },
};

static const struct frame_register x86_64_registers[] = {
	{ "rax", 10 }, { "rdx", 12 }, { "rcx", 11 }, { "rbx", 5 }, { "rsi", 13 }, { "rdi", 14 },
	{ "rbp", 4 },  { "rsp", 19 }, { "r8", 9 },   { "r9", 8 },  { "r10", 7 },  { "r11", 6 },
	{ "r12", 3 },  { "r13", 2 },  { "r14", 1 },  { "r15", 0 }, { "rip", 16 },
};

static const struct frame_abi i386_abi = {
	.machine = EM_386,
	.word_size = 4,
	.registers = i386_registers,
	.register_count = ARRAY_SIZE(i386_registers),
	.pc = 8,
	.sp = 4,
	.fp = 5,
	.second_fp = 3,
};

static const struct frame_abi x86_64_abi = {
	.machine = EM_X86_64,
	.word_size = 8,
	.registers = x86_64_registers,
	.register_count = ARRAY_SIZE(x86_64_registers),
	.pc = 16,
	.sp = 7,
	.fp = 6,
	.second_fp = 3, /* in the dynamic linker's trampolines */
	.compat = &i386_abi,
	.compat_word = 17,    /* cs */
	.compat_value = 0x23, /* __USER32_CS */
};

const struct frame_abi *frame_abi_for(unsigned machine)
{
	static const struct frame_abi *const all[] = { &x86_64_abi, &i386_abi };

	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		if (all[i]->machine == machine)
			return all[i];
	}
	return NULL;
}
