/* The processes that a run follows, as family.bpf.c and the engine share them. */
#pragma once

#include <stdint.h>

enum {
	PID_LIMIT = 1 << 22, /* the kernel's PID_MAX_LIMIT */
};

#define MEMBER_WORD(pid) ((pid) % PID_LIMIT / 64)
#define MEMBER_BIT(pid) (UINT64_C(1) << (pid) % 64)

struct family_map {
	uint64_t unprobed_execs; /* after which the process had no perf events left */

	/* A bit for each pid. Every fork writes its child's, so a reused pid never keeps one. */
	uint64_t members[PID_LIMIT / 64];
};
