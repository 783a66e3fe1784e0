/* Go's register calling convention on each processor: see cmd/compile/abi-internal.md in Go. */
#pragma once

#include "base/macros.h"

enum {
	GO_MAX_REGISTERS = 16
};

/* Registers have their DWARF numbers. Arguments and results use the same ones. */
struct go_abi {
	uint16_t elf_machine;
	uint8_t integers[GO_MAX_REGISTERS];
	uint8_t integer_count, float_count;
	uint8_t g_register; /* points to the current goroutine's runtime.g */
	bool abi0_has_g;    /* so it does under the older, stack-based convention */
};

/* NULL where Go passes everything on the stack, as in 32-bit programs. */
const struct go_abi *go_abi_for(unsigned machine);
