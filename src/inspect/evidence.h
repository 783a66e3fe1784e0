/* What to show of a deciding test: where it is written, and what it looks at. */
#pragma once

#include "flow/outcome.h"
#include "inspect/describe.h"

/* Where an instruction is written. */
struct citation {
	struct source_frame frames[SOURCE_FRAMES_MAX];
	size_t count;  /* 0 without debug information */
	size_t chosen; /* the frame that its reader wrote, as against a helper from a header */
};

void citation_find(const struct spot *spot, const struct outcome *outcome,
		   struct citation *citation);

/* It takes the comparison's line if a branch has none, and for a conditional move. */
void citation_of_test(const struct spot *test, const struct outcome *outcome,
		      struct citation *citation);

/* The instruction that is sure to have run just before, or NULL. */
const struct point *point_before(const struct code *code, const struct point *point);

/* The comparison that a conditional instruction acts on, if it comes shortly before; or NULL. */
const struct point *comparison_before(const struct code *code, const struct point *test);

/* The call whose result the test looks at, or NULL. */
const struct point *tested_call(const struct code *code, const struct point *test);
