/*
 * The clock that probes read. It is CLOCK_MONOTONIC as the initial time namespace has it, so in any
 * other namespace a record's time cannot be compared with what clock_gettime() gives.
 */
#pragma once

#include "base/error.h"

struct kernel_clock {
	int64_t namespace_offset; /* our CLOCK_MONOTONIC minus the kernel's, in nanoseconds */
};

MUST_USE struct error *kernel_clock_open(struct kernel_clock *clock);

/* What D's `timestamp` would be now. */
uint64_t kernel_clock_now(const struct kernel_clock *clock);

/* What to add to a `timestamp` for the nanoseconds since 1970. */
uint64_t kernel_clock_wall_offset(const struct kernel_clock *clock);
