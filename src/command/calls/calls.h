/*
 * dowse calls: the tree of what a function called. Only the root's own entry and endings are always
 * probed. Where the kernel attaches in bulk, so are the entry and return of all its functions.
 * Elsewhere a function is *opened*: each call in it gets a probe, and so does the instruction
 * after. Functions are opened breadth first until a budget is spent, and later as they are seen to
 * run.
 */
#pragma once

#include "command/inspect/endings.h"
#include "command/inspect/inspection.h"

struct calls_settings {
	const char *name;
	const char *condition; /* --if, or NULL */
	uint64_t depth;
	uint64_t count;  /* of trees to stop after, or 0 */
	uint64_t limit;  /* of calls in one tree */
	uint64_t slower; /* only calls that took this many nanoseconds */
	int64_t error;   /* with only_failed: the one to show, negated; or 0 for any */
	bool only_failed, avoids_bulk;
};

enum {
	UNKNOWN_RESULT = -1
};

/* A function, or a call's target that is none of the inspected program's. */
struct called_function {
	const char *module, *name;
	const struct code_function *code; /* may be NULL */
	int result_size;                  /* 0 if it is void; or UNKNOWN_RESULT */
	bool is_unsigned;
	enum {
		CALLS_UNSEEN,
		CALLS_REQUESTED,
		CALLS_SEEN, /* from the time `since` on */
	} state;
	uint64_t since;
};

struct tree_node {
	struct called_function *function;
	unsigned depth;
	uint64_t began, ended; /* the second is 0 if its return was not seen */
	uint64_t result;
	bool has_result;
	bool hides_calls; /* it was not opened */
};

struct open_call {
	struct tree_node node;
	size_t index; /* in the tree, or SIZE_MAX if it was left out */
	const struct cfg_node *site;
	uint64_t stack; /* the stack pointer at the call */
};

/* One call of the root. */
struct call_tree {
	int64_t thread;
	char *program;
	VEC(struct tree_node) nodes; /* in the order of their calls */
	VEC(struct open_call) open;
	uint64_t omitted;  /* past the limit */
	bool has_met_root; /* in bulk: the first entry has come, which may be the root's again */
};

struct calls_trace {
	struct sink sink;
	struct inspection inspection;
	struct calls_settings settings;
	struct probing probing;
	bool uses_bulk, is_running;
	bool has_failed_to_open;

	struct map functions; /* by code, or by module and name */
	struct map targets;   /* the same, by a direct call or by an address and its name */
	struct map sites;     /* by a probe's ID and whether it is the one after the call */
	struct map return_clauses, call_clauses; /* yet to be written: their probes, by body */
	size_t probe_count;
	size_t unprobed; /* calls in opened functions */

	struct map trees; /* by thread */
	uint64_t seen, printed;
	uint64_t unexamined; /* calls past the limit, in trees that were not printed */
	bool has_hidden_calls, has_endless_tree;
	struct arena arena;
};

/* functions.c */
struct called_function *function_of_code(struct calls_trace *trace,
					 const struct code_function *code);
struct called_function *function_named(struct calls_trace *trace, const char *module,
				       const char *name);

/* Whether there is anything to see by opening it. */
bool function_makes_calls(const struct called_function *function);

/* script.c: writes the D for the start. */
MUST_USE struct error *calls_write_script(struct calls_trace *trace);

/* Opens the functions that are requested, while there is room. The tracer must be running. */
void calls_open_requested(struct calls_trace *trace);

/* After attaching: notes what has been opened. */
void calls_settle(struct calls_trace *trace, uint64_t now);

/* The call that a probe is on, or comes after. */
const struct insn_ref *calls_site(const struct calls_trace *trace, uint32_t probe, bool is_after);

/* sink.c */
struct sink calls_sink(void);

/* Prints the trees that are still open, and frees them. */
void calls_finish(struct calls_trace *trace);

/* print.c: returns whether the tree has anything that the settings ask for. */
bool calls_print(struct calls_trace *trace, const struct call_tree *tree);
