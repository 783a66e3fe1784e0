/*
 * An optimiser fuses neighbouring tests that have the same result into fewer branches, reorders
 * them, and gives them all one line. A line of such a run that has no branch of its own is the
 * sign. Which of them held is then found by evaluating their conditions on the recorded variables.
 */
#pragma once

#include "inspect/evidence.h"
#include "inspect/source_test.h"

struct merged {
	source_test_list tests; /* the run, in the source's order; none if the test stands alone */
	size_t own;             /* the one that the branch is said to be */
	uint32_t orphans;       /* a bit for each next to it that has no branch */
	const struct cfg_node *start; /* of their code, if there are any */
};

void merged_find(struct sources *sources, const struct insn_ref *test,
		 const struct citation *citation, struct merged *merged);

/* A bit for each test that may be the one: only one bit, unless some cannot be evaluated. */
uint32_t merged_suspects(const struct merged *merged, name_reader *read, void *context);

/* Of the suspects, the one to name first. */
size_t merged_prime_suspect(const struct merged *merged, uint32_t suspects);
