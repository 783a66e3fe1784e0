/* The kernel's tracepoints, which the sdt and rawtp providers both offer. */
#pragma once

#include "probe/probe.h"

struct tracepoint {
	const char *group, *name;
	uint32_t index; /* in the kernel's list */
};

typedef VEC(struct tracepoint) tracepoint_list;

/* Whether a description could mean a tracepoint, judged without opening anything. */
bool tracepoint_is_possible(const struct probe_name *pattern);

/* Appends those that the pattern's module and name match. The list grows in the catalog's arena. */
MUST_USE struct error *tracepoints_matching(struct catalog *catalog,
					    const struct probe_name *pattern,
					    tracepoint_list *matches);
