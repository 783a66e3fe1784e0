/* Attaching a program to a perf event. */
#pragma once

#include <linux/perf_event.h>

#include "probe/site.h"

/*
 * Opens the event for a thread on any CPU (cpu -1) or for a CPU (pid -1), and attaches the program
 * with the cookie of site number `site`. An error's code tells why the kernel refused.
 */
MUST_USE struct error *perf_attach(struct attachment *attachment, size_t site,
				   struct perf_event_attr *event, pid_t pid, int cpu);

/* The same on each CPU that is on line and traced, or on only the first of them. */
MUST_USE struct error *perf_attach_cpus(struct attachment *attachment, size_t site,
					struct perf_event_attr *event, bool only_first);

/* `id` is the event's in tracefs. */
MUST_USE struct error *perf_attach_trace_event(struct attachment *attachment, size_t site,
					       uint64_t id);
