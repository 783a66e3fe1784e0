/*
 * What this kernel and our privileges allow. Each answer comes from trying, where that is harmless:
 * programs are loaded but never attached, and perf events are opened on ourselves but never
 * started.
 */
#pragma once

#include "base/vec.h"

enum verdict {
	VERDICT_YES,
	VERDICT_NO,
	VERDICT_UNKNOWN, /* finding out takes a privilege that we lack */
};

struct diagnosis {
	const char *name;
	const char *serves; /* what depends on it */
	const char *remedy;
	bool essential; /* nothing can be traced without it */

	enum verdict verdict;
	const char *reason; /* why not, or NULL */
};

typedef VEC(struct diagnosis) diagnosis_list;

diagnosis_list checkup_run(struct arena *arena);
