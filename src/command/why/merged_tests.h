/*
 * An optimiser fuses neighbouring tests that have the same result into fewer branches, reorders
 * them, and gives them all one line. A line of such a run that has no branch of its own is the
 * sign. Which of them held is then found by evaluating their conditions on the recorded variables.
 */
#pragma once

#include "command/why/deciding_test.h"
#include "command/why/source_test.h"

struct merged_tests {
	source_test_list tests; /* the run, in the source's order; none if the test stands alone */
	size_t own;             /* the test that the line table attributes the branch to */
	uint32_t orphans;       /* a bit for each adjacent test that has no branch */
	bool is_stale;          /* the source may have changed, so no condition is evaluated */
	const struct cfg_node *start; /* of their code, if there are any */
};

void merged_tests_find(struct source_cache *sources, const struct insn_ref *test,
		       const struct inline_stack *inlines, struct merged_tests *merged);

/* A bit for each test that may have decided: only one, unless some cannot be evaluated. */
uint32_t merged_tests_candidates(const struct merged_tests *merged, name_reader *read,
				 void *context);

/* Of the candidates, the one to name first. */
size_t merged_tests_best_candidate(const struct merged_tests *merged, uint32_t candidates);
