/* What to show of a deciding test: where it is written, and what it looks at. */
#pragma once

#include "command/inspect/describe.h"
#include "flow/outcome.h"

struct inline_stack {
	struct source_frame frames[SOURCE_FRAMES_MAX];
	size_t count;  /* 0 without debug information */
	size_t chosen; /* the frame in the user's own code, not in a helper from a header */
};

void inline_stack_find(const struct insn_ref *insn, const struct outcome *outcome,
		       struct inline_stack *inlines);

void inline_stack_of_insn(const struct insn_ref *insn, struct inline_stack *inlines);

/* It takes the comparison's line if a branch has none, and for a conditional move. */
void inline_stack_of_test(const struct insn_ref *test, const struct outcome *outcome,
			  struct inline_stack *inlines);

/* The instruction that is sure to have run just before, or NULL. */
const struct cfg_node *cfg_node_before(const struct cfg *cfg, const struct cfg_node *node);

/* The comparison that a conditional instruction acts on, if it comes shortly before; or NULL. */
const struct cfg_node *comparison_before(const struct cfg *cfg, const struct cfg_node *test);

/* The call whose result the test looks at, or NULL. */
const struct cfg_node *tested_call(const struct cfg *cfg, const struct cfg_node *test);

/* For a callee's result, the call is the explanation, and not the test after it. */
static inline bool cause_is_a_test(const struct return_cause *cause)
{
	return cause->test.node && cause->outcome->kind != OUTCOME_CALL;
}

/*
 * A compiler may give one error its own copy of clean-up code that ends in `if (stale) goto retry`.
 * Only the line table tells that from a real test. Gives the branch before such code, or NULL.
 */
const struct cfg_node *test_before_clean_up(const struct cfg *cfg, const struct cfg_node *test);
