/* The kinds of run-time fault in a probe, and of dropped data. */
#pragma once

/* The values of D's DTRACEFLT_ constants. */
enum fault_kind {
	FAULT_BAD_ADDRESS = 1,
	FAULT_ILLEGAL_OPERATION = 3,
	FAULT_DIVIDE_BY_ZERO = 4,
	FAULT_NO_SCRATCH = 5,
	FAULT_BAD_STACK = 9,
	FAULT_BAD_SIZE = 10,
	FAULT_BAD_INDEX = 11,
	FAULT_LOOP_LIMIT = 12,
	FAULT_OPTIMISED_OUT = 13,
	FAULT_NOT_IN_MEMORY = 20,
	FAULT_NOT_MAPPED = 21,
	FAULT_GO_CONVENTION = 22,
};

enum drop_kind {
	DROP_PRINCIPAL,
	DROP_AGGREGATION,
	DROP_DYNAMIC,
	DROP_SPECULATIVE,
	DROP_SPECULATION_UNAVAILABLE,
	DROP_SCRATCH,   /* a firing found all of its CPU's scratch frames in use */
	DROP_MISSED,    /* the kernel skipped a firing */
	DROP_BRANCH,    /* there was no room for a thread's history */
	DROP_SUSPENDED, /* tracing ended while a firing waited for a page */
	DROP_RETURN,    /* the return after a tail call cannot be seen */
	DROP_WAIT,      /* a context switch was not seen, so the length of a wait is unknown */
	DROP_SCRIPT,    /* a jstack() lacks some of its script frames */
	DROP_KIND_COUNT,
};
