/* The DWARF expressions of call-frame tables, worked out ahead of time. */
#pragma once

#include "unwind/cfi.h"

enum {
	CFI_BASE_NONE = -1, /* a constant */
	CFI_BASE_CFA = -2,
};

/* base + offset; then, if `is_loaded`, what lies there, plus the addend. */
struct cfi_value {
	int base; /* a register, or one of the above */
	int64_t offset;
	bool is_loaded;
	int64_t addend;
};

struct cfi_evaluation {
	const struct cfi_cie *cie;
	bool starts_with_cfa; /* as the expression for a register does */
	int pc_register;      /* stands for `pc`, if it is not CFI_BASE_NONE */
	uint64_t pc;
	bool used_pc; /* set if the result may differ at another address */
};

/* False if the expression is damaged, or its result does not have the form of a cfi_value. */
bool cfi_evaluate(struct cfi_evaluation *evaluation, const struct cfi_rule *rule,
		  struct cfi_value *result);

struct cfi_operation {
	uint8_t opcode;   /* DW_OP_*; for a numbered family, its first member */
	const char *name; /* NULL if Dowse does not know it; nothing after it can be read */
	int base;         /* a register, or CFI_BASE_NONE */
	bool has_number;
	int64_t number;
};

/* Returns false at the end. */
bool cfi_decode_operation(struct reader *expression, struct cfi_operation *operation);
