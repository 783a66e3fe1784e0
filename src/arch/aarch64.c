#include <elf.h>

#include "arch/arch.h"
#include "arch/syscalls.h"

/* struct pt_regs starts with struct user_pt_regs, which is part of the kernel's ABI. */
#define X(number) ((number)*8)

enum {
	SP = X(31),
	PC = X(32),
	PSTATE = X(33),
	ORIG_X0 = X(34),
	SYSCALLNO = X(35),
};

static const struct arch_register registers[] = {
	{ "x0", X(0) },   { "x1", X(1) },       { "x2", X(2) },   { "x3", X(3) },
	{ "x4", X(4) },   { "x5", X(5) },       { "x6", X(6) },   { "x7", X(7) },
	{ "x8", X(8) },   { "x9", X(9) },       { "x10", X(10) }, { "x11", X(11) },
	{ "x12", X(12) }, { "x13", X(13) },     { "x14", X(14) }, { "x15", X(15) },
	{ "x16", X(16) }, { "x17", X(17) },     { "x18", X(18) }, { "x19", X(19) },
	{ "x20", X(20) }, { "x21", X(21) },     { "x22", X(22) }, { "x23", X(23) },
	{ "x24", X(24) }, { "x25", X(25) },     { "x26", X(26) }, { "x27", X(27) },
	{ "x28", X(28) }, { "x29", X(29) },     { "x30", X(30) }, { "sp", SP },
	{ "pc", PC },     { "pstate", PSTATE },
};

static const struct arch aarch64 = {
	.name = "aarch64",
	.elf_machine = EM_AARCH64,
	.registers = registers,
	.register_count = ARRAY_SIZE(registers),
	.registers_size = ORIG_X0,
	.pc = PC,
	.sp = SP,
	.mode_register = PC,
	.mode_bit = 63,
	.mode_is_set_in_kernel = true,
	.arguments = { X(0), X(1), X(2), X(3), X(4), X(5), X(6), X(7) },
	.argument_count = 8,
	.return_value = X(0),
	.native = {
		.names = aarch64_syscalls,
		.count = SYSCALL_COUNT,
		.arguments = { ORIG_X0, X(1), X(2), X(3), X(4), X(5) },
		.word_size = 8,
		.handler_prefixes = { "__arm64_sys_" },
	},
	/* Without names, so each call of a 32-bit program is `unknown`. */
	.compat = {
		.arguments = { ORIG_X0, X(1), X(2), X(3), X(4), X(5) },
		.word_size = 4,
	},
	.syscall_number = SYSCALLNO,
	.syscall_number_size = 4,
	.compat_flag = 1 << 22, /* TIF_32BIT in thread_info.flags */
	.thread_pointers = { "thread.uw.tp_value" },
};

const struct arch *arch_host(void)
{
	return &aarch64;
}

struct emulator_quirks host_emulator_quirks(void)
{
	return (struct emulator_quirks){ 0 };
}
