/*
 * The overhead limit. The kernel can time each run of a program, but while it does, every BPF
 * program on the machine pays two clock reads. So timing is on for only a moment of each second.
 * A thread of its own does this, and so closes the probes even while the output is stalled.
 *
 * It sees the time in Dowse's programs, and not the kernel's cost of entering a probe.
 */
#pragma once

#include "engine/loaded_image.h"

struct overhead;

/* Starts watching. *overhead stays NULL if the options set no limit; the rest accept that. */
MUST_USE struct error *overhead_start(const struct loaded_image *loaded,
				      struct overhead **overhead);

/* Also watches the programs that have been loaded since. */
void overhead_follow(struct overhead *overhead, const struct loaded_image *loaded);

/* Stops and frees. Returns an error that says why, if it closed the probes. */
MUST_USE struct error *overhead_finish(struct overhead *overhead);
