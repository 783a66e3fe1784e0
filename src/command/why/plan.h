/* The functions that `dowse why` follows, and the instructions that it probes. */
#pragma once

#include "command/inspect/endings.h"
#include "command/why/settings.h"
#include "command/why/watched_value.h"

/* How far a set of probes has come. */
struct arming {
	enum {
		ARMING_IDLE,
		ARMING_REQUESTED,
		ARMING_ATTACHED,
		ARMING_REFUSED,
	} state;
	uint64_t since; /* the timestamp of its attachment; 0 if that came before tracing */
};

struct branch_watch {
	struct branch_edge branch;
	const struct cfg_node *landing; /* read here if the branch has no probe */
	struct merged_tests merged;
	watched_value_list watched_values;
};

/* A function, analysed for some of its results. It has probes only once they are requested. */
struct traced_function {
	size_t number;
	const struct code_function *function;
	struct return_range wanted;
	const char *name; /* in the report; the pieces of a function share one */
	uint64_t calls;   /* under that name, once tracing has ended */
	unsigned depth;
	bool is_root;   /* its calls are what was asked about */
	bool is_callee; /* it may also explain another's result */

	struct outcome_analysis *analysis; /* NULL if it failed */
	const char *obstacle;              /* why that was, or why the probes were refused */
	struct arming arming;
	VEC(struct branch_watch) watches;
	call_ending_list endings;
	bool is_seen_by_callees; /* the analysis now watches its calls, for want of probes */
};

enum value_probe_kind {
	VALUE_REACHED, /* the instruction runs: the `address` is an indirect call's target */
	VALUE_RESULT,  /* the call has returned an error */
	VALUE_LOAD,    /* an error is loaded from an `address` */
	VALUE_STORE,   /* or stored at one */
	VALUE_CALLEE,  /* the `caller` enters a function: the `address` is the return address */
	VALUE_REPLY,   /* netlink_ack() is given an error: likewise */
	VALUE_DRIVER,  /* really_probe() returns a driver's error */
};

/* Arguments of netlink_ack(). The message is the first member of struct netlink_ext_ack. */
enum {
	REPLY_ERROR = 2,
	REPLY_EXTENDED_ACK = 3,
};

/* Reports a value at one instruction, whichever call it belongs to. */
struct value_probe {
	enum value_probe_kind kind;
	struct insn_ref insn;
	const struct code_function *caller;
	struct arming arming;
};

typedef VEC(struct value_probe *) value_probe_list;

struct why_plan {
	const struct why_settings *settings;
	struct inspected_program *inspected;
	struct source_cache *sources;
	struct catalog *catalog; /* NULL if nothing is to be traced */
	VEC(struct traced_function *) traced;
	struct map value_probes;
	struct map store_searches; /* stores.c's */
	struct arena arena;
};

void plan_free(struct why_plan *plan);

/* Requests the roots, and as many of their callees as --depth asks for and a start can bear. */
MUST_USE struct error *plan_add_roots(struct why_plan *plan, const function_list *roots);

/* Requests a function of an awaited module and its callees there, as far as a start can bear. */
void plan_anticipate(struct why_plan *plan, const struct code_function *function);

/* modules.c: does that for the init and the driver's probe function of each. */
void plan_add_awaited_modules(struct why_plan *plan);

/* The function as it is analysed for this result. */
NEVER_NULL struct traced_function *plan_study(struct why_plan *plan,
					      const struct code_function *function, int64_t value,
					      unsigned depth);

/* The one probe of that kind there. */
NEVER_NULL struct value_probe *plan_value_probe(struct why_plan *plan, struct value_probe wanted);

/* A call of a function's own .part does not count towards the depth. */
unsigned depth_of_callee(const struct code_function *caller, unsigned depth,
			 const struct code_function *callee);

/* probe_points.c: finds the function's endings, its watches, and the values to read at each. */
MUST_USE struct error *plan_probes(struct why_plan *plan, struct traced_function *traced);

/* NULL if the branch is not watched. */
const struct branch_watch *traced_watch(const struct traced_function *traced,
					struct branch_edge branch);
