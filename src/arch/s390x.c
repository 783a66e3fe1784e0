#include <elf.h>

#include "arch/arch.h"
#include "arch/syscalls.h"

/* struct pt_regs starts with a spare word, the PSW and the general registers. */
#define R(number) (24 + (number)*8)

enum {
	PSW_MASK = 8,
	PSW_ADDRESS = 16,
	ORIG_R2 = R(16),
	INTERRUPTION_CODE = R(17) + 2,
};

static const struct arch_register registers[] = {
	{ "r0", R(0) },       { "r1", R(1) },          { "r2", R(2) },         { "r3", R(3) },
	{ "r4", R(4) },       { "r5", R(5) },          { "r6", R(6) },         { "r7", R(7) },
	{ "r8", R(8) },       { "r9", R(9) },          { "r10", R(10) },       { "r11", R(11) },
	{ "r12", R(12) },     { "r13", R(13) },        { "r14", R(14) },       { "r15", R(15) },
	{ "pswm", PSW_MASK }, { "pswa", PSW_ADDRESS }, { "orig_r2", ORIG_R2 },
};

static const struct arch s390x = {
	.name = "s390x",
	.elf_machine = EM_S390,
	.registers = registers,
	.register_count = ARRAY_SIZE(registers),
	.registers_size = ORIG_R2 + 8,
	.pc = PSW_ADDRESS,
	.sp = R(15),
	.mode_register = PSW_MASK,
	.mode_bit = 48, /* the problem state */
	.arguments = { R(2), R(3), R(4), R(5), R(6) },
	.argument_count = 5,
	.stack_arguments_offset = 160,
	.return_value = R(2),
	/* A 31-bit program uses the same numbers, so nothing tells it apart. */
	.native = {
		.names = s390x_syscalls,
		.count = SYSCALL_COUNT,
		.arguments = { ORIG_R2, R(3), R(4), R(5), R(6), R(7) },
		.word_size = 8,
		.handler_prefixes = { "__s390x_sys_", "__s390x_sys_old_" },
	},
	.compat = { .word_size = 4 },
	.syscall_number = INTERRUPTION_CODE,
	.syscall_number_size = 2,
	.lowest_kernel_address = 8192, /* the lowcore */
	.ordered_stores = true,
};

const struct arch *arch_host(void)
{
	return &s390x;
}
