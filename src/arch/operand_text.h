/* An operand as a compiler writes it for the assembler, which is how USDT notes keep them. */
#pragma once

#include "base/macros.h"

enum {
	NO_OPERAND_REGISTER = UINT16_MAX,
	OPERAND_SYMBOL_MAX = 255,
};

enum operand_form {
	TEXT_IMMEDIATE,
	TEXT_REGISTER,
	TEXT_MEMORY,
};

/* What stands in for the symbol. */
enum symbol_use {
	USE_ADDRESS,
	USE_PC_RELATIVE,
	USE_GOT_RELATIVE,
	USE_THREAD_RELATIVE,
	USE_BLOCK_RELATIVE, /* to the file's own thread-local variables */
};

/* base + (index << scale) + offset + symbol. Registers are byte offsets in struct pt_regs. */
struct text_operand {
	enum operand_form form;
	uint16_t base, index;
	uint8_t scale;
	uint8_t shift; /* of a register's value, as for %ah */
	bool adds_thread_pointer;
	int64_t offset;
	char symbol[OPERAND_SYMBOL_MAX + 1]; /* "" if there is none */
	enum symbol_use use;
};

/* False for what has no such form, such as a vector register. */
bool operand_parse(unsigned machine, const char *text, struct text_operand *operand);
