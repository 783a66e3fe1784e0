/* From the script of `dowse profile` to a profile, and from that to a file. */
#pragma once

#include "output/profile/profile.h"
#include "record/agg_table.h"
#include "record/sink.h"
#include "symbolize/symbolizer.h"

struct profile_sink {
	struct sink sink;
	uint64_t began, date, ended; /* from bounds.d */
};

struct profile_sink profile_sink_create(void);

/*
 * The aggregations have a name, a kernel stack and a user stack as their key. The first has the
 * weights. Off CPU, the second counts the waits that have not ended.
 */
void profile_sink_collect(const struct profile_sink *sink, struct aggregation *const *aggregations,
			  struct symbolizer *symbolizer, struct profile *profile);

/* Whether the name tells a format, and the file could be written. It changes nothing. */
MUST_USE struct error *profile_check_output(const char *path);
MUST_USE struct error *profile_save(const struct profile *profile, const char *path);
