/*
 * What this kernel and our privileges allow. Each answer comes from a harmless feature probe:
 * programs are loaded but not attached, and perf events are opened on ourselves but not started.
 */
#pragma once

#include "base/vec.h"

enum support {
	SUPPORT_YES,
	SUPPORT_NO,
	SUPPORT_UNKNOWN, /* finding out takes a privilege that we lack */
};

struct feature {
	const char *name;
	const char *serves; /* what depends on it */
	const char *remedy;
	bool essential; /* nothing can be traced without it */

	enum support support;
	const char *reason; /* why not, or NULL */
};

typedef VEC(struct feature) feature_list;

feature_list features_probe(struct arena *arena);
