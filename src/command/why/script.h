/* The D for a plan's probes, which follows state.d, and what its records mean. */
#pragma once

#include "command/inspect/probing.h"
#include "command/why/plan.h"

/* A record has `meaning`, which is an index in `meanings`; `tid`; and the fields below. */
enum record_meaning_kind {
	/* These also have the `frame` of their call. */
	MEANS_EVENT,   /* a watch fired: the call's `state` before that */
	MEANS_CALLEE,  /* an indirect call comes next: `state`, `target`, and its `address` */
	MEANS_READING, /* a watched `value` of the last event */
	MEANS_FAILURE, /* `state`, the result as `value`; perhaps its return `address`, `callers` */
	MEANS_SUCCESS, /* sent only if the call has had records */

	MEANS_HIT,     /* of a value probe: `address`, `value`, `inside`, and perhaps `callers` */
	MEANS_MESSAGE, /* the `message` of a netlink reply, after its hit */
	MEANS_BULK,    /* some function has returned an error: `value`, and two `callers` */
};

struct record_meaning {
	enum record_meaning_kind kind;
	struct traced_function *traced;
	const struct branch_watch *watch;
	const struct call_ending *ending;
	const struct value_probe *probe;
	size_t index; /* of the watched value or the outcome */
};

/* The state of a call. */
enum {
	CALL_OPEN = 1,
	CALL_NOTED = 2,       /* it has had records */
	CALL_SUBORDINATE = 4, /* it is followed only to explain its caller's result */
};

/* The last key of the script's aggregation, after the run and the function's number. */
enum {
	COUNT_CALLS,
	COUNT_UNSEEN,
};

/* What is written goes to probing.script. */
struct why_script {
	struct probing probing;
	const struct why_plan *plan;
	VEC(struct record_meaning) meanings;
};

void why_script_free(struct why_script *script);

/* Opens a __record(). The caller adds the meaning's own fields, and closes it. */
void script_begin_record(struct why_script *script, struct record_meaning meaning);

/* Sets this->value to an integer of that size; of 0 bytes if it may be an int or a long. */
void script_set_value(struct text *out, const char *name, unsigned size);

/* The entry must come first. It holds the user's --if. */
void script_write_entry(struct why_script *script, struct traced_function *traced);
void script_write_watches(struct why_script *script, struct traced_function *traced);

/* Of every function that is requested. */
void script_write_endings(struct why_script *script);

/* value_script.c */
void script_write_value_probe(struct why_script *script, const struct value_probe *probe);
void script_write_bulk(struct why_script *script);

/* Where a value probe is attached. */
struct insn_ref value_probe_site(const struct value_probe *probe);
