/* What one watched call's records say: its causes, their words, and the values at its test. */
#pragma once

#include "command/why/print.h"
#include "command/why/trail.h"

/* A function may fail a million times in one way. A zeroed one is ready. */
struct verdict_cache {
	struct map replays, verdicts;
	struct arena arena;
};

void verdict_cache_free(struct verdict_cache *cache);

/* Appends, on the heap, each explanation of an ENTRY_RETURN. */
void verdict_replay(struct verdict_cache *cache, const struct trail_entry *seen,
		    return_cause_list *causes);

struct verdict {
	const char *words; /* lines that start with "decided at" */
	struct source_frame position;
};

/* `call` may be NULL, here and below. */
NEVER_NULL const struct verdict *verdict_of(struct verdict_cache *cache,
					    const struct why_plan *plan,
					    const struct traced_function *traced,
					    const struct watched_call *call,
					    const struct return_cause *cause);

/* Appends "len=700 blksize=512". */
void verdict_print_values(struct text *out, const struct watched_call *call,
			  const struct return_cause *cause);

/* The error of a callee that the deciding test looked at, or 0. */
int64_t verdict_tested_error(const struct watched_call *call, const struct return_cause *cause);
