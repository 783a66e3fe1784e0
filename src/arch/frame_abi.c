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

static const struct frame_register aarch64_registers[] = {
	{ "x0", 0 },   { "x1", 1 },   { "x2", 2 },   { "x3", 3 },   { "x4", 4 },   { "x5", 5 },
	{ "x6", 6 },   { "x7", 7 },   { "x8", 8 },   { "x9", 9 },   { "x10", 10 }, { "x11", 11 },
	{ "x12", 12 }, { "x13", 13 }, { "x14", 14 }, { "x15", 15 }, { "x16", 16 }, { "x17", 17 },
	{ "x18", 18 }, { "x19", 19 }, { "x20", 20 }, { "x21", 21 }, { "x22", 22 }, { "x23", 23 },
	{ "x24", 24 }, { "x25", 25 }, { "x26", 26 }, { "x27", 27 }, { "x28", 28 }, { "x29", 29 },
	{ "x30", 30 }, { "sp", 31 },  { "pc", 32 },
};

/* DWARF has no number for the pc until well past the floating-point registers. */
static const struct frame_register s390x_registers[] = {
	{ "r0", 3 },   { "r1", 4 },          { "r2", 5 },   { "r3", 6 },   { "r4", 7 },
	{ "r5", 8 },   { "r6", 9 },          { "r7", 10 },  { "r8", 11 },  { "r9", 12 },
	{ "r10", 13 }, { "r11", 14 },        { "r12", 15 }, { "r13", 16 }, { "r14", 17 },
	{ "r15", 18 }, [65] = { "pswa", 2 },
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

static const struct frame_abi aarch64_abi = {
	.machine = EM_AARCH64,
	.word_size = 8,
	.registers = aarch64_registers,
	.register_count = ARRAY_SIZE(aarch64_registers),
	.pc = 32,
	.sp = 31,
	.fp = 29,
	.second_fp = 30,
	.has_link = true,
	.signs_returns = true,
	.chain = CHAIN_LOOSE,
	.signal_returns = { { "__kernel_rt_sigreturn", 568, 312 } },
};

static const struct frame_abi s390x_abi = {
	.machine = EM_S390,
	.word_size = 8,
	.registers = s390x_registers,
	.register_count = ARRAY_SIZE(s390x_registers),
	.pc = 65,
	.sp = 15,
	.fp = 11,
	.second_fp = 14,
	.has_link = true,
	.save_area = 160,
	.chain = CHAIN_NONE,
	.signal_returns = { { "__kernel_sigreturn", 184, 192 },
			    { "__kernel_rt_sigreturn", 344, 352 } },
};

const struct frame_abi *frame_abi_for(unsigned machine)
{
	static const struct frame_abi *const all[] = { &x86_64_abi, &i386_abi, &aarch64_abi,
						       &s390x_abi };

	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		if (all[i]->machine == machine)
			return all[i];
	}
	return NULL;
}
