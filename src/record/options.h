/* The settings of one run, as -x, `#pragma D option` and setopt() name them. */
#pragma once

#include "base/error.h"

enum buffer_policy {
	BUFFER_SWITCH,
	BUFFER_FILL,
	BUFFER_RING,
};

struct options {
	/* Sizes in bytes. For the first three, 0 lets Dowse choose. */
	uint64_t bufsize; /* per CPU */
	uint64_t aggsize; /* per CPU */
	uint64_t dynvarsize;
	uint64_t strsize; /* the longest string, not counting its NUL */
	uint64_t scratchsize;
	uint64_t specsize;
	uint64_t nspec;
	uint64_t stackframes;
	uint64_t ustackframes;
	uint64_t looplimit; /* the most turns that one loop may take */
	enum buffer_policy bufpolicy;
	int64_t cpu; /* the only CPU to trace on, or -1 */

	/* Periods in nanoseconds. */
	uint64_t switchrate;
	uint64_t statusrate;

	bool destructive;
	bool zdefs;
	bool argref;
	bool defaultargs;
	bool errtags;
	bool droptags;
	bool quiet;
	bool flowindent;
};

struct options options_default(void);

/* `value` is NULL where none was given. */
MUST_USE struct error *options_set(struct options *options, const char *name, const char *value);
