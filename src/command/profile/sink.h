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
};

struct profile_sink profile_sink_create(const struct options *options,
					struct earlier_waits *earlier);

/* The script's aggregations have a name, a kernel stack and a user stack as their key. */
void profile_sink_collect(const struct profile_sink *sink, const struct program *program,
			  struct symbolizer *symbolizer, struct profile *profile);
