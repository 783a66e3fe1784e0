/*
 * Two profiles as one. They may differ in length, rate, format and build, so what is compared is
 * each stack's share of its profile, and a function is known by its name alone.
 */
#pragma once

#include "output/profile/profile.h"

/* A zeroed one is ready for its sides to be loaded. */
struct comparison {
	struct profile sides[SIDE_COUNT];

	/* A sample's weight is the sum of its two shares, so a stack that vanished has one too. */
	struct profile merged;
};

/* Fails if the two do not measure the same thing. */
MUST_USE struct error *comparison_make(struct comparison *comparison);
void comparison_free(struct comparison *comparison);

/* Of the side's whole, in percent. */
double comparison_share(const struct comparison *comparison, enum profile_side side,
			uint64_t weight);

/* From the share of the first weight to that of the second, in percentage points. */
double comparison_change(const struct comparison *comparison,
			 const uint64_t weights[static SIDE_COUNT]);

/* "a.pb.gz, 1,204 samples in 3.00 s" */
void comparison_put_side(const struct comparison *comparison, enum profile_side side,
			 struct text *out);

/* comparison_report.c: the functions that changed most, as a table or as JSON. */
void comparison_write_top(const struct comparison *comparison, size_t limit, struct text *out);
void comparison_write_json(const struct comparison *comparison, size_t limit, struct text *out);
