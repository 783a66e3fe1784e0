/* From the script of `dowse profile` to a profile. */
#pragma once

#include "command/profile/earlier_waits.h"
#include "lang/tree.h"
#include "output/profile/profile.h"
#include "record/agg_table.h"
#include "record/sink.h"
#include "symbolize/symbolizer.h"

struct profile_sink {
	struct sink sink;
	const struct options *options;
	struct earlier_waits *earlier; /* it has a walker if they count */
	uint64_t began, date, ended;   /* from bounds.d */
	bool has_aggregation_drops;

	/* With --listen. */
	uint64_t dropped_samples; /* since the last restart */
	bool has_noticed[DROP_KIND_COUNT];
};

struct profile_sink profile_sink_create(const struct options *options,
					struct earlier_waits *earlier);

/* Adds the stacks in the script's aggregations to the profile. */
void profile_sink_collect(const struct profile_sink *sink, const struct program *program,
			  struct symbolizer *symbolizer, struct profile *profile);

/* Empties the aggregations of a profile on the CPU, so that no sample is collected twice. */
void profile_sink_restart(struct profile_sink *sink, const struct program *program);
