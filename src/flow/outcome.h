/*
 * Which test decides what a function returns.
 *
 * The analysis finds each outcome that the caller asks about, and the branches that settle it. A
 * tracer needs to watch only the `watches`: from those that fired during a call, in order, it can
 * then name the call's outcome and its deciding test.
 */
#pragma once

#include "base/errno_name.h"
#include "flow/code_module.h"

/* The return values of interest. */
struct return_range {
	int64_t low, high;
	unsigned size; /* of the result in bytes; 0 if it may be an int or a long */
};

enum outcome_kind {
	OUTCOME_CONSTANT,
	OUTCOME_CALL, /* also a tail call, a system call, or a callee's store to a slot */
	OUTCOME_LOAD,
	OUTCOME_COMPUTED,
	OUTCOME_ARGUMENT,
};

/* Which edge out of an instruction is followed. */
enum direction {
	DIRECTION_ANY,
	DIRECTION_TAKEN, /* its condition holds */
	DIRECTION_NOT_TAKEN,
};

struct branch_edge {
	const struct cfg_node *node;
	enum direction direction;
};

typedef VEC(struct branch_edge) branch_edge_list;

struct outcome {
	enum outcome_kind kind;
	const struct cfg_node *origin; /* the instruction that defines the value */
	int64_t value;                 /* of a constant */
	branch_edge_list tests;        /* the edges that decide on this outcome */
};

struct outcome_analysis {
	const struct cfg *cfg;
	VEC(struct outcome) outcomes;
	branch_edge_list watches;
	struct state_graph *graph;
};

/* One explanation of a call. `test.node` is NULL if there never was another possibility. */
struct return_cause {
	const struct outcome *outcome;
	struct branch_edge test;
	size_t events_seen; /* up to and with the test */
};

typedef VEC(struct return_cause) return_cause_list;

struct outcome_query {
	const struct cfg *cfg;
	struct return_range wanted;
	bool whole_path; /* watch every branch, in both directions */

	/* By CFG node: a number that copies of one test in the source share, or 0. May be NULL. */
	const uint64_t *source_tests;
	struct code_module *module; /* for its line table; may be NULL */
};

MUST_USE struct error *analyse_outcomes(struct arena *arena, const struct outcome_query *query,
					struct outcome_analysis **analysis);

/* Drops a watch that cannot be probed. Calls may then get more than one cause. */
void analysis_unwatch(struct outcome_analysis *analysis, const struct cfg_node *node);

/* For a function that cannot be probed: watches only these calls, which its callees can report. */
void analysis_watch_calls(struct outcome_analysis *analysis, struct arena *arena,
			  const struct cfg_node *const *calls, size_t count);

/* Gives up the watches that have a hazard. For a branch, it watches where each direction leads. */
void analysis_avoid_hazards(struct outcome_analysis *analysis, struct arena *arena, bool in_kernel);

/*
 * Replays a call: the watches that fired, the exit that it took (NULL for any that has no probe)
 * and its result. Appends, on the heap, each explanation that fits; nearly always there is one.
 */
void analysis_explain(const struct outcome_analysis *analysis, const struct branch_edge *events,
		      size_t count, const struct cfg_node *exit, int64_t value,
		      return_cause_list *causes);

/* Whether the function must return the outcome, a call's, once that call has a wanted result. */
bool analysis_passes_on(const struct outcome_analysis *analysis, const struct outcome *outcome);

/* Whether the code runs straight through and returns its first argument as it is. */
bool returns_its_argument(const struct cfg *cfg);

bool branch_edge_list_has(const branch_edge_list *branches, struct branch_edge branch);

/* A register's contents as the value that was returned in it. */
int64_t wanted_normalise(const struct return_range *wanted, uint64_t bits);

static inline bool wanted_holds(const struct return_range *wanted, int64_t value)
{
	return value >= wanted->low && value <= wanted->high;
}
