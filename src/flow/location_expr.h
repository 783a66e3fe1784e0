/* How to get a value from the registers and memory at one instruction: a small postfix program. */
#pragma once

#include "flow/cfg.h"

enum term_kind {
	TERM_CONSTANT,
	TERM_REGISTER,
	TERM_SAVED_REGISTER, /* the same at a probe: at offset `value` in its struct pt_regs */
	TERM_LOAD,           /* `value` bytes from the address on top, padded with zeros */
	TERM_OPERATION,      /* arithmetic on the two on top, or a COMPARE for their enum order */
};

/* Beside the general registers. The program counter holds the address of the instruction. */
enum {
	REGISTER_PC = 0x100,
	REGISTER_FLAGS,
};

struct term {
	int64_t kind; /* enum term_kind; wide, so that there is no padding */
	int64_t value;
};

enum {
	MAX_TERMS = 48
};

struct location_expr {
	size_t count; /* above MAX_TERMS if it did not fit */
	struct term terms[MAX_TERMS];
};

void location_expr_push(struct location_expr *expr, enum term_kind kind, int64_t value);

/* Combines what is on top with a constant. */
void location_expr_apply(struct location_expr *expr, enum operation operation, int64_t constant);

/* Each pushes one value. */
void location_expr_push_condition(struct location_expr *expr, const struct condition *condition);
bool location_expr_push_operand(struct location_expr *expr, const struct operand *operand);

/* Pushes the stack pointer as it was at the function's entry. False if that is not known. */
bool location_expr_push_entry_stack(struct location_expr *expr, const struct decoder *decoder,
				    const struct cfg_node *node);

/* As `struct arch` names it. */
const char *register_name(const struct decoder *decoder, int number);
