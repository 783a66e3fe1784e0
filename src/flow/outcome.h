/*
 * Which test decides what a function returns.
 *
 * The analysis finds each outcome that the caller asks about, and the forks that settle it. A
 * tracer needs to watch only the `watches`: from those that fired during a call, in order, it can
 * then name the call's outcome and its deciding test.
 */
#pragma once

#include "flow/code.h"

enum {
	MAX_ERRNO = 4095
};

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

/* One way on from an instruction. */
enum way {
	WAY_ANY,
	WAY_TAKEN, /* its condition holds */
	WAY_NOT_TAKEN,
};

struct fork {
	const struct point *point;
	enum way way;
};

typedef VEC(struct fork) fork_list;

struct outcome {
	enum outcome_kind kind;
	const struct point *origin; /* where the value is made */
	int64_t value;              /* of a constant */
	fork_list tests;            /* after any of these, it is what will be returned */
};

struct analysis {
	const struct code *code;
	VEC(struct outcome) outcomes;
	fork_list watches;
	struct state_graph *graph;
};

/* One explanation of a call. `test.point` is NULL if there never was another possibility. */
struct verdict {
	const struct outcome *outcome;
	struct fork test;
	size_t events_seen; /* up to and with the test */
};

typedef VEC(struct verdict) verdict_list;

struct question {
	const struct code *code;
	struct return_range wanted;
	bool whole_path; /* watch every branch, both ways */

	/* By point: a number that copies of one test in the source share, or 0. May be NULL. */
	const uint64_t *source_tests;
};

MUST_USE struct error *analyse_outcomes(struct arena *arena, const struct question *question,
					struct analysis **analysis);

/* Gives up a watch that cannot be had. Calls may then get more than one verdict. */
void analysis_unwatch(struct analysis *analysis, const struct point *point);

/* Gives up the watches that have a hazard. For a branch, it watches where each way leads. */
void analysis_avoid_hazards(struct analysis *analysis, struct arena *arena, bool in_kernel);

/*
 * Replays a call: the watches that fired, the exit that it took (NULL for any that has no probe)
 * and its result. Appends, on the heap, each explanation that fits; nearly always there is one.
 */
void analysis_explain(const struct analysis *analysis, const struct fork *events, size_t count,
		      const struct point *exit, int64_t value, verdict_list *verdicts);

/* Whether the code runs straight through and returns its first argument as it is. */
bool returns_its_argument(const struct code *code);

bool fork_list_has(const fork_list *forks, struct fork fork);

/* A register's contents as the value that was returned in it. */
int64_t wanted_normalise(const struct return_range *wanted, uint64_t bits);

static inline bool wanted_holds(const struct return_range *wanted, int64_t value)
{
	return value >= wanted->low && value <= wanted->high;
}
