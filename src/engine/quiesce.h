/* Waiting for probes that are running, and keeping out of the way of those that are not yet. */
#pragma once

#include "engine/loaded_image.h"

struct quiescer {
	struct loaded_image *loaded;
	int outer_map, inner_map; /* 0 until needed */
};

void quiescer_free(struct quiescer *quiescer);

/* Returns once every update of an aggregation that had begun, on any CPU, has ended. */
MUST_USE struct error *quiesce(struct quiescer *quiescer);

/* Detaching a raw tracepoint or fentry program does not wait for a thread preempted in it. */
MUST_USE struct error *quiesce_detached(struct quiescer *quiescer);

/*
 * A system call on a BPF map holds the guard that kprobes and trace events share, and those of its
 * CPU are skipped for as long as it is preempted. These two make the calling thread a real-time one
 * in between, where the kernel preempts and allows it.
 */
struct priority_boost {
	int old_policy; /* -1 if nothing was changed */
};

struct priority_boost boost_begin(const struct loaded_image *loaded);
void boost_end(const struct priority_boost *boost);
