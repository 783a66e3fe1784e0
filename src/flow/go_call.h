/* How a function of a Go program is called: its convention, and its prologue. */
#pragma once

#include "arch/go_abi.h"
#include "elf/go_runtime.h"
#include "flow/code_module.h"

enum go_convention {
	GO_NONE,      /* the function is not Go's */
	GO_REGISTERS, /* ABIInternal */
	GO_STACK,     /* ABI0 */
	GO_IN_DOUBT,
};

struct go_call {
	enum go_convention convention;
	struct elf_file *file;
	const struct go_abi *abi;    /* may be NULL, but not with GO_REGISTERS */
	struct go_function function; /* all 0 if the program's table cannot be read */
};

struct go_call go_call_of(const struct code_function *function);

/*
 * The first instruction that runs only once in a call, or NULL if the function has no stack check.
 * The arguments and the stack pointer are still as the caller left them.
 */
const struct cfg_node *go_after_stack_check(const struct cfg *cfg);
