/* The script that `dowse why` runs, and the sink that reads its records. */
#pragma once

#include "command/inspect/probing.h"
#include "command/why/why.h"

/* A record has `meaning`, which is an index in `meanings`; `tid`; `frame`; and the fields below. */
enum record_meaning_kind {
	MEANS_EVENT,   /* a watch fired: the call's `state` before that */
	MEANS_CALLEE,  /* an indirect call comes next: `state`, `target` */
	MEANS_READING, /* a watched `value` of the last event */
	MEANS_FAILURE, /* `state`, the result as `value`, and perhaps `callers` */
	MEANS_SUCCESS, /* sent only if the call has had records */
};

struct record_meaning {
	enum record_meaning_kind kind;
	const struct traced_function *traced;
	const struct branch_watch *watch;
	const struct call_ending *ending;
	size_t index; /* of the watched value or the outcome */
};

/* The state of a call. */
enum {
	CALL_OPEN = 1,
	CALL_NOTED = 2,       /* it has had records */
	CALL_SUBORDINATE = 4, /* it is followed only to explain its caller's result */
};

/* The second key of the script's aggregation. The first is the function's number. */
enum {
	COUNT_CALLS,
	COUNT_UNSEEN,
};

struct why_script {
	struct probing probing;
	VEC(struct record_meaning) meanings;
	VEC(bool) may_fault; /* by clause: it reads a watched value, whose pointer may be bad */
};

void why_script_write(struct why_script *script, const struct why_plan *plan);
void why_script_free(struct why_script *script);

struct why_sink {
	struct sink sink;

	/* The caller's to set. */
	const struct why_plan *plan;
	const struct why_script *script;
	const struct options *options;
	struct names *names;
	struct tracer *tracer;
	bool announces; /* that tracing has begun */

	struct why_report report;
	struct map calls, last_failures, explanations;
	const struct record_meaning *meaning; /* of the record at hand */
	bool has_lost_records;
};

void why_sink_init(struct why_sink *sink);
void why_sink_free(struct why_sink *sink);
