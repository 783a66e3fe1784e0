/*
 * The parts of `dowse why`. A plan says which functions are followed, and which of their branches
 * are watched. From it comes a D script, whose records are put together into calls, each of which
 * is explained and then counted in a report.
 */
#pragma once

#include "command/inspect/inspected_program.h"
#include "command/why/watched_value.h"

struct why_settings {
	struct return_range wanted;
	int64_t plain;         /* a value to show as a number, even if it is an error's */
	const char *name;      /* the function, as it was asked for */
	const char *condition; /* --if, or NULL */
	const char *scope;     /* a D predicate for the processes to follow, or NULL */
	uint64_t depth;
	uint64_t frames;
	uint64_t count; /* of failing calls to stop after, or 0 */
	bool whole_path;
	bool names_each; /* `name` stands for many functions, and the report says which */
};

struct branch_watch {
	struct branch_edge branch;
	const struct cfg_node *landing; /* read here if the branch has no probe */
	struct merged_tests merged;
	watched_value_list watched_values;
};

/* Where a call is seen to end: in the function itself, or in one that it went on to. */
struct call_ending {
	struct insn_ref insn;
	enum {
		ENDING_RETURN,
		ENDING_RETURNED, /* after the return from the function that starts there */
		ENDING_UNSEEN,   /* a tail call that cannot be followed */
	} kind;
};

struct traced_function {
	size_t number;
	const struct code_function *function;
	struct return_range wanted;
	const char *name; /* in the report; the pieces of a function share one */
	uint64_t calls;   /* under that name, once tracing has ended */
	struct outcome_analysis *analysis;
	unsigned depth;
	bool is_root;   /* its calls are what was asked about */
	bool is_callee; /* it may also explain another's result */
	VEC(struct branch_watch) watches;
	VEC(struct call_ending) endings;
	VEC(struct traced_function *) callees; /* by outcome; NULL for one that is not followed */
};

struct why_plan {
	const struct why_settings *settings;
	struct inspected_program *inspected;
	struct source_cache *sources;
	struct type_store *types; /* for plan_tracing() */
	VEC(struct traced_function *) traced;
	struct arena arena;
};

MUST_USE struct error *plan_make(struct why_plan *plan, const function_list *roots);

/* Adds what only tracing needs: the endings, and the values to read at each test. */
MUST_USE struct error *plan_tracing(struct why_plan *plan);

/* NULL if the branch is not watched. */
const struct branch_watch *traced_watch(const struct traced_function *traced,
					struct branch_edge branch);

/* "-EINVAL", "0", or "an error" for any. */
void why_print_value(struct text *out, const struct why_settings *settings, int64_t value);
void why_print_wanted(struct text *out, const struct why_settings *settings);

/* What a call showed beyond its path. */
struct call_details {
	const char *callee;  /* the target of an indirect call, or NULL */
	uint32_t candidates; /* among the tests that are merged into the deciding one */
};

/* Lines that start with "decided at". */
void why_print_cause(struct text *out, const struct why_plan *plan,
		     const struct traced_function *traced, const struct return_cause *cause,
		     const struct call_details *details);
void why_print_path(struct text *out, const struct traced_function *traced,
		    const struct branch_edge *events, size_t count);

/* For --static: each outcome with its tests, and a probe for each. */
void why_print_plan(struct text *out, const struct why_plan *plan);
void why_print_plan_json(const struct why_plan *plan);

/* One function's part in a failure. */
struct report_level {
	char *decision, *values;
};

typedef VEC(struct report_level) level_list;

struct names;
struct type;

struct why_report {
	struct map groups;
	struct arena arena;
	uint64_t failures;
};

struct recorded_stack {
	const struct type *type;
	const void *bytes;
	size_t size;
	bool starts_inside; /* its first frame is the function's own */
	size_t shown;       /* how many callers to print */
};

void report_add(struct why_report *report, const struct traced_function *traced, int64_t value,
		const level_list *levels, const struct recorded_stack *callers);
void report_print(struct why_report *report, const struct why_settings *settings,
		  struct names *names);
void report_print_json(struct why_report *report, struct names *names);
void report_free(struct why_report *report);
