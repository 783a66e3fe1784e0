/*
 * dowse why, from the bottom up:
 *
 *	plan		which functions are followed, and which instructions get a probe
 *	script		the D for those probes
 *	trail		what they saw in each thread
 *	chain		from one trail, the way that an error took, down to the deciding test
 *	investigation	the run: attaches what a chain lacked, and perhaps starts the command again
 *
 * function.c starts from a function, and syscalls.c from the system calls that fail.
 */
#pragma once

#include "flow/outcome.h"

enum bulk_use {
	BULK_IF_SINGLE_RUN,
	BULK_ALWAYS,
	BULK_NEVER,
};

struct why_settings {
	struct return_range wanted;
	int64_t plain;         /* a value to show as a number, even if it is an error's */
	const char *name;      /* the function, as it was asked for */
	const char *condition; /* --if, or NULL */
	const char *scope;     /* a D predicate for the processes to follow, or NULL */
	uint64_t depth;
	uint64_t frames;
	uint64_t count;     /* of failing calls to stop after, or 0 */
	uint64_t most_runs; /* of the command, with --repeat; or 0 */
	enum bulk_use bulk;
	bool has_value, has_depth;
	bool whole_path;
	bool names_each; /* `name` stands for many functions, and the report says which */
};

enum {
	UNLIMITED_DEPTH = 1000
};
