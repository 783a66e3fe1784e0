/* Compares two sets of types by structure. */
#pragma once

#include <stdio.h>

#include "types/btf/fields.h"

struct diff_options {
	const char *names[2];
	bool may_have_more[2];      /* what only this side has is no difference */
	bool has_distilled_base[2]; /* which has only the names of its types */
	bool types_only;            /* no functions or variables */

	/* The second was compiled from the first's header, with what header.h says that adds. */
	bool round_trip;
	bool as_json;
};

/* Prints each difference, and returns how many. A base's types may stand in for its own. */
size_t btf_diff(const struct btf *first, const struct btf *second,
		const struct diff_options *options, FILE *out);
