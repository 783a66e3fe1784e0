/* Per-architecture constants. Each architecture has one table, in a file of its own. */
#pragma once

#include "base/macros.h"

enum {
	ARCH_MAX_ARGUMENT_REGISTERS = 8,
	SYSCALL_ARGUMENTS = 6,
};

/* A register is identified by its byte offset in the kernel's struct pt_regs. */
struct arch_register {
	const char *name; /* lower case; D knows it as R_NAME */
	uint16_t offset;
};

/* A system call ABI: native or compat (32-bit). */
struct syscall_abi {
	const char *const *names; /* by number; NULL in the gaps */
	size_t count;
	uint16_t arguments[SYSCALL_ARGUMENTS];
	uint8_t word_size;
	const char
		*handler_prefixes[3]; /* of the kernel's function for a call, in order of choice */
};

struct arch {
	const char *name;
	uint16_t elf_machine;

	const struct arch_register *registers;
	size_t register_count;
	uint16_t registers_size;
	uint16_t pc, sp;
	uint8_t kprobe_pc_excess; /* a kprobe sees the pc this far past its instruction's start */

	/* The bit of a register that tells whether the kernel or a program was running. */
	uint16_t mode_register;
	uint8_t mode_bit;
	bool mode_is_set_in_kernel;

	/* A function's integer arguments at its entry: registers first, then the stack. */
	uint16_t arguments[ARCH_MAX_ARGUMENT_REGISTERS];
	uint8_t argument_count;
	uint8_t stack_arguments_offset;
	uint16_t return_value;

	/* Structs and unions by value. A large one goes on the stack unless it goes by address. */
	uint8_t largest_record_in_registers;
	bool passes_large_records_by_address;
	bool passes_result_address_first; /* of a large result, in the first argument's register */

	struct syscall_abi native, compat;
	uint16_t syscall_number; /* a signed field that still holds it when the call returns */
	uint8_t syscall_number_size;

	/* Bits of a 32-bit word in struct task_struct that are set during a compat system call. */
	uint16_t compat_flag_offset;
	uint32_t compat_flag;

	/* Members of struct task_struct with a thread's pointer to its TLS: native, then compat. */
	const char *thread_pointers[2];

	/* Kernel addresses below this may be readable, but only a null pointer leads there. */
	uint16_t lowest_kernel_address;

	/* Whether other CPUs see plain stores in the order that they were made. */
	bool ordered_stores;
};

const struct arch *arch_host(void);

/* A register of the host, or NULL. */
const struct arch_register *arch_register_named(const char *name);

/* The instructions that this machine, if it is an emulator, would run wrongly under a probe. */
struct emulator_quirks {
	bool conditional, direct, indirect; /* branches; a return is indirect */
	bool references;                    /* to data, relative to the instruction */
};

struct emulator_quirks host_emulator_quirks(void);
