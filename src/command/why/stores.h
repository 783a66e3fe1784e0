/*
 * Finds the instructions that may have stored an error which another one loads. Nothing says which
 * do, so the search widens step by step, and probes then match the addresses.
 */
#pragma once

#include "command/why/plan.h"

enum {
	STORE_FRAMES = 8 /* of the stack that a store's probe records */
};

enum store_search {
	STORES_NEAR,         /* in the given functions, and those that they call */
	STORES_OF_CONSTANT,  /* anywhere in the kernel, of this very error */
	STORES_OF_REGISTERS, /* anywhere, of a value that may be an error */
	STORE_SEARCH_COUNT,
};

struct store_query {
	struct insn_ref load;
	int64_t value;
	const function_list *near;
};

/* The plan owns the list, and keeps it for the next such query. */
const value_probe_list *stores_find(struct why_plan *plan, const struct store_query *query,
				    enum store_search search);

/* Appends those by which a function may hand an error back through a pointer. */
void stores_through_pointers(struct why_plan *plan, const struct code_function *function,
			     int64_t value, value_probe_list *stores);

/* The register or constant that is stored; of kind OPERAND_NONE if it is no plain store. */
struct operand stored_operand(const struct insn_ref *insn);

/* Whether a probe can work out the address of an instruction's memory operand. */
bool has_plain_address(const struct instruction *instruction, const struct operand *memory);
