/* The sink that prints what dtrace prints. */
#pragma once

#include "output/text/heading.h"

struct text_sink {
	struct sink sink;
	struct writer *writer;
	struct options *options; /* setopt() changes them */
	struct printer printer;
	struct heading heading;
	uint64_t wall_offset; /* from a timestamp to the time of day; set it for the option times */
	bool headed;          /* the current firing has its heading */
};

/* The sink keeps the pointers, and owns nothing. */
struct text_sink text_sink_create(struct writer *writer, struct options *options,
				  struct names *names, struct type_store *types);

/* After the run: prints the aggregations that no printa() has printed, and flushes. */
MUST_USE struct error *text_sink_finish(struct text_sink *text,
					struct aggregation *const *aggregations, size_t count);
