/*
 * One run of `dowse why` on the tracer. Chains request the probes that they lack. This attaches
 * them as the trace goes on and, with --repeat, starts the command again for them to see it.
 */
#pragma once

#include "command/inspect/inspection.h"
#include "command/why/chain.h"

/* Bad pointers are expected in the D of this name. */
#define OWN_SOURCE "why"

struct investigation;

/* What differs with the kind of failure that it starts from. Any may be NULL. */
struct investigation_ops {
	/* A record of the caller's own D. */
	void (*take_record)(struct investigation *self, const struct firing *firing,
			    struct record record);

	/* A root has failed, and is the last in the trail. `record` has its callers. */
	void (*take_failure)(struct investigation *self, struct trail *trail, struct record record);

	/* Lets chains request probes. Returns whether one of this run's is unfinished. */
	bool (*review)(struct investigation *self, bool has_ended);

	void (*begin_run)(struct investigation *self);
};

struct investigation {
	struct sink sink;

	/* The caller's to set. */
	const struct investigation_ops *ops;
	struct inspection *inspection;
	struct why_plan *plan;

	struct why_script script;
	struct trails trails;
	struct verdict_cache verdicts;
	struct map loaded_modules; /* the names of those that traced calls have loaded */
	uint64_t runs;             /* of the command, so far */
	uint64_t run_began, last_review;
	size_t probe_count;
	bool has_lost_records;
	bool is_at_limit; /* no more probes will be added */
};

/* Adds the D that all others need, so it comes before any of the caller's own. */
MUST_USE struct error *investigation_open(struct investigation *self);

/* Attaches what the plan has requested, and traces until the end. */
MUST_USE struct error *investigation_run(struct investigation *self, int *status);

/* Says what a user can do about chains that are unfinished, and about lost records. */
void investigation_advise(const struct investigation *self, bool is_unfinished);

void investigation_free(struct investigation *self);

struct chain_builder investigation_builder(struct investigation *self, const struct trail *trail,
					   struct chain *chain);

/* Lets a chain reach modules that have been loaded since the last call. */
void investigation_find_modules(struct investigation *self);
