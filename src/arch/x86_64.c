#include <elf.h>

#include "arch/arch.h"
#include "arch/syscalls.h"

/* The words of struct pt_regs, which is part of the kernel's ABI. */
enum {
	R15,
	R14,
	R13,
	R12,
	RBP,
	RBX,
	R11,
	R10,
	R9,
	R8,
	RAX,
	RCX,
	RDX,
	RSI,
	RDI,
	ORIG_RAX,
	RIP,
	CS,
	RFL,
	RSP,
	SS,
	WORDS
};

#define AT(word) ((word)*8)

static const struct arch_register registers[] = {
	{ "rax", AT(RAX) }, { "rbx", AT(RBX) }, { "rcx", AT(RCX) },
	{ "rdx", AT(RDX) }, { "rsi", AT(RSI) }, { "rdi", AT(RDI) },
	{ "rbp", AT(RBP) }, { "rsp", AT(RSP) }, { "r8", AT(R8) },
	{ "r9", AT(R9) },   { "r10", AT(R10) }, { "r11", AT(R11) },
	{ "r12", AT(R12) }, { "r13", AT(R13) }, { "r14", AT(R14) },
	{ "r15", AT(R15) }, { "rip", AT(RIP) }, { "rfl", AT(RFL) },
	{ "cs", AT(CS) },   { "ss", AT(SS) },   { "orig_rax", AT(ORIG_RAX) },
};

static const struct arch x86_64 = {
	.name = "x86_64",
	.elf_machine = EM_X86_64,
	.registers = registers,
	.register_count = ARRAY_SIZE(registers),
	.registers_size = AT(WORDS),
	.pc = AT(RIP),
	.sp = AT(RSP),
	.kprobe_pc_excess = 1,
	.mode_register = AT(RIP),
	.mode_bit = 63,
	.mode_is_set_in_kernel = true,
	.arguments = { AT(RDI), AT(RSI), AT(RDX), AT(RCX), AT(R8), AT(R9) },
	.argument_count = 6,
	.stack_arguments_offset = 8,
	.largest_record_in_registers = 16,
	.passes_result_address_first = true,
	.return_value = AT(RAX),
	.native = {
		.names = x86_64_syscalls,
		.count = SYSCALL_COUNT,
		.arguments = { AT(RDI), AT(RSI), AT(RDX), AT(R10), AT(R8), AT(R9) },
		.word_size = 8,
		.handler_prefixes = { "__x64_sys_" },
	},
	.compat = {
		.names = i386_syscalls,
		.count = SYSCALL_COUNT,
		.arguments = { AT(RBX), AT(RCX), AT(RDX), AT(RSI), AT(RDI), AT(RBP) },
		.word_size = 4,
		.handler_prefixes = { "__ia32_compat_sys_", "__ia32_sys_ia32_", "__ia32_sys_" },
	},
	.syscall_number = AT(ORIG_RAX),
	.syscall_number_size = 4,
	/* TS_COMPAT in thread_info.status. Unlike the code segment, it also shows `int $0x80`. */
	.compat_flag_offset = 16,
	.compat_flag = 0x2,
	.thread_pointers = { "thread.fsbase" }, /* 32-bit programs keep theirs in a descriptor */
	.ordered_stores = true,
};

const struct arch *arch_host(void)
{
	return &x86_64;
}

struct emulator_quirks host_emulator_quirks(void)
{
	return (struct emulator_quirks){ 0 };
}
