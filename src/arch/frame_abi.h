/* What call-frame tables mean on one kind of machine. Registers have their DWARF numbers. */
#pragma once

#include "arch/frame_chain.h"
#include "base/macros.h"

struct frame_register {
	const char *name;
	uint8_t word; /* where the kernel's struct pt_regs keeps it */
};

/* Where a signal handler returns to, in a vDSO that has no table for it. Offsets are from sp. */
struct signal_return {
	const char *symbol;
	uint16_t pc, first_register;
};

struct frame_abi {
	uint16_t machine; /* EM_* */
	uint8_t word_size;

	const struct frame_register *registers;
	unsigned register_count;
	uint8_t pc, sp, fp;
	uint8_t second_fp;  /* the only other callee-saved register that a CFA is based on */
	bool has_link;      /* `second_fp` is instead where a call leaves the return address */
	bool signs_returns; /* return addresses may carry a signature in their top bits */
	uint8_t save_area;  /* the CFA lies this far above the caller's stack pointer */
	enum frame_chain chain;
	struct signal_return signal_returns[2];

	/* The compat (32-bit) ABI, and the word of pt_regs that identifies a compat task. */
	const struct frame_abi *compat;
	uint8_t compat_word;
	uint16_t compat_value;
};

/* NULL for a machine whose stacks Dowse cannot unwind. */
const struct frame_abi *frame_abi_for(unsigned machine);
