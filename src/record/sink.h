/*
 * Where the engine delivers what happened, in time order. Text output is one sink; commands such
 * as `profile` have their own. A sink embeds this struct. Any error ends the run.
 */
#pragma once

#include "abi/fault.h"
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

struct fault {
	enum fault_kind kind;
	uint64_t value; /* the address, size or index */
	uint32_t clause;
	uint32_t action; /* counts the clause's statements from 1; 0 is the predicate */
	const char *file;
	uint32_t line;
	bool reads_kernel; /* so a process's address is the script's mistake */
};

struct drops {
	enum drop_kind kind;
	int cpu; /* -1 where the kernel does not say */
	uint64_t count;
};

struct sink {
	/* The tables of the action's aggregations hold all that was added before it ran. */
	struct error *(*action)(struct sink *sink, const struct firing *firing,
				struct record record);

	/* A firing has no more actions. This and all below may be NULL in a command's sink. */
	void (*end)(struct sink *sink);

	void (*fault)(struct sink *sink, const struct firing *firing, const struct fault *fault);
	void (*drops)(struct sink *sink, const struct drops *drops);

	/* Nothing more is ready for now. An EPIPE ends the run quietly. */
	struct error *(*flush)(struct sink *sink);

	/* Every table is complete until `time`. Called each `metricsrate`, if the options want. */
	struct error *(*totals)(struct sink *sink, uint64_t time);

	/* The probes have just gone live, and a held command is about to run. */
	void (*ready)(struct sink *sink);

	/* It has every record of the targets. If it starts another, the run goes on. */
	struct error *(*targets_ended)(struct sink *sink);
};
