/* The places where a probe sees a call of a function end. */
#pragma once

#include "command/inspect/probing.h"

/* It is in the function itself, or in one that it went on to. */
struct call_ending {
	struct insn_ref insn;
	enum {
		ENDING_RETURN,
		ENDING_RETURNED, /* after the return from the function that starts there */
		ENDING_UNSEEN,   /* a tail call that cannot be followed */
	} kind;
};

typedef VEC(struct call_ending) call_ending_list;

/* Appends, and gives notice of a return that cannot be probed. */
void find_endings(struct arena *arena, struct inspected_program *inspected,
		  const struct code_function *function, call_ending_list *endings);

/* The ending's probe, on which `dowse_result` is the result register. */
const struct probe *probing_ending(struct probing *probing, const struct call_ending *ending);

/* Its clause must then ask for `taken`. */
static inline bool ending_is_conditional(const struct call_ending *ending)
{
	return ending->kind != ENDING_RETURNED && ending->insn.node->instruction.is_conditional;
}
