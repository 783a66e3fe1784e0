/* What starts a firing's line: the CPU, ID and FUNCTION:NAME columns, or the arrows of -F. */
#pragma once

#include "output/text/printer.h"
#include "record/sink.h"

/* A zeroed one is ready. */
struct heading {
	bool titled; /* the columns' titles are out */
	int depth;   /* of the flow */

	/* The last line of the flow, and the first clause that its probe ran. */
	struct firing last;
	const struct action *first_clause;
	size_t start, end;
	uint64_t flushes;
};

/* `clause` is the firing's first action. `printer` must print to `writer`. */
void heading_print(struct heading *heading, const struct printer *printer, struct writer *writer,
		   const struct firing *firing, const struct action *clause);
