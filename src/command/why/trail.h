/* Puts the script's records together into what each thread has lately done with errors. */
#pragma once

#include "command/why/script.h"
#include "command/why/stores.h"
#include "output/names.h"
#include "record/sink.h"

struct value_sample {
	size_t event;
	const struct watched_value *watched;
	uint64_t value;
};

/* The target of an indirect call. */
struct seen_callee {
	const struct outcome *outcome;
	char *name;
	uint64_t address; /* only in the kernel */
};

/* One call of a traced function. */
struct watched_call {
	struct traced_function *traced;
	const struct call_ending *ending;
	int64_t state;
	branch_edge_list events;
	VEC(struct value_sample) samples;
	VEC(struct seen_callee) callees;
	bool is_too_long;
};

enum {
	MAX_EVENTS = 1 << 14 /* of one call */
};

struct trail_entry {
	enum {
		ENTRY_RETURN, /* of a watched `call` that failed */
		ENTRY_BULK,   /* of the function at `address` */
		ENTRY_HIT,    /* of a value `probe`, which says what `address` is */
	} kind;
	int64_t value;
	uint64_t address;
	uint64_t return_address; /* of a return; in bulk, it is wrong after a tail call */
	uint64_t timestamp;
	struct watched_call *call;
	const struct value_probe *probe;
	char *text; /* a store's stack, or a reply's message */
};

/* The oldest entries are dropped when there are thousands. */
struct trail {
	VEC(struct trail_entry) entries;
	uint64_t began; /* probes that came later may have missed their part */
};

/* Leaves it empty. */
void trail_free(struct trail *trail);

struct trails {
	struct names *names;
	struct map threads;    /* a trail for each thread that has one */
	struct map open_calls; /* by function, thread and frame */
	struct map stores;     /* by address: the last, outside the calls that were asked about */
	bool has_bulk;
};

void trails_free(struct trails *trails);

/* Returns the thread's trail if the record ended it with the failure of a watched call. */
struct trail *trails_take(struct trails *trails, const struct record_meaning *meaning,
			  const struct firing *firing, struct record record);

/* Takes a thread's trail away, for the caller to free. */
struct trail trails_remove(struct trails *trails, int64_t thread);

const struct seen_callee *watched_call_callee(const struct watched_call *call,
					      const struct outcome *outcome);
