/*
 * Where the engine delivers what happened, in time order. Text output is one sink; commands such
 * as `profile` have their own. A sink embeds this struct. Any error ends the run.
 */
#pragma once

#include "record/record.h"

struct probe_name {
	const char *provider, *module, *function, *name;
};

/* One run of one clause. */
struct firing {
	const struct probe_name *probe;
	uint32_t probe_id;
	uint32_t cpu;
	uint64_t timestamp;
};

/* The values of D's DTRACEFLT_ constants. */
enum fault_kind {
	FAULT_BAD_ADDRESS = 1,
	FAULT_ILLEGAL_OPERATION = 3,
	FAULT_DIVIDE_BY_ZERO = 4,
	FAULT_NO_SCRATCH = 5,
	FAULT_BAD_STACK = 9,
	FAULT_BAD_SIZE = 10,
	FAULT_BAD_INDEX = 11,
	FAULT_LOOP_LIMIT = 12,
};

struct fault {
	enum fault_kind kind;
	uint64_t value; /* the address, size or index */
	uint32_t clause;
	uint32_t action; /* counts the clause's statements from 1; 0 is the predicate */
	const char *file;
	uint32_t line;
};

enum drop_kind {
	DROP_PRINCIPAL,
	DROP_AGGREGATION,
	DROP_DYNAMIC,
	DROP_SPECULATIVE,
	DROP_SPECULATION_UNAVAILABLE,
	DROP_SCRATCH, /* a firing found all of its CPU's scratch frames in use */
	DROP_MISSED,  /* the kernel skipped a firing */
	DROP_KIND_COUNT,
};

struct drops {
	enum drop_kind kind;
	int cpu; /* -1 where the kernel does not say */
	uint64_t count;
};

struct sink {
	/* These two bracket the actions of one firing. They may be NULL. */
	void (*begin)(struct sink *sink, const struct firing *firing);
	void (*end)(struct sink *sink, const struct firing *firing);

	/* The tables of the action's aggregations hold all that was added before it ran. */
	struct error *(*action)(struct sink *sink, const struct firing *firing,
				const struct action *action, const void *payload);

	void (*fault)(struct sink *sink, const struct firing *firing, const struct fault *fault);
	void (*drops)(struct sink *sink, const struct drops *drops);

	/* Nothing more is ready for now. An error with code EPIPE ends the run quietly. May be
	 * NULL. */
	struct error *(*flush)(struct sink *sink);
};
