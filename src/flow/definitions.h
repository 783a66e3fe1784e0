/* Reaching definitions: which instructions may have made the value that a register holds. */
#pragma once

#include "flow/cfg.h"

enum definition_kind {
	DEFINED_BY_CALL,
	DEFINED_BY_LOAD, /* from outside the function's stack frame */
	DEFINED_AS_CONSTANT,
	DEFINED_BY_CALLER,
};

struct definition {
	enum definition_kind kind;
	const struct cfg_node *node;
	int64_t value; /* of a constant */
};

typedef VEC(struct definition) definition_list;

/*
 * Appends, on the heap, the definitions of a set of registers just before an instruction. It looks
 * through copies, spills and arithmetic.
 */
void find_definitions(const struct cfg *cfg, const struct cfg_node *node, uint32_t registers,
		      definition_list *definitions);

/* The registers whose values the instruction works on, without those that only address memory. */
uint32_t instruction_inputs(const struct instruction *instruction);

/* The memory that an instruction loads into a register, as an exchange does too; or NULL. */
const struct operand *instruction_loaded(const struct instruction *instruction);

bool operand_is_on_stack(const struct cfg *cfg, const struct cfg_node *node,
			 const struct operand *operand);
