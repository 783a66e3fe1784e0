/* Moves aggregations' data from the kernel into their tables. */
#pragma once

#include "engine/quiesce.h"
#include "engine/ustack/user_stacks.h"

struct agg_reader {
	struct loaded_image *loaded;
	struct agg_state *states; /* by aggregation */
	bool complete;            /* no probe can fire again, and everything has been read */
	struct quiescer quiescer;
	struct user_stacks *stacks;
};

/* Also gives each aggregation its table. */
void agg_reader_open(struct agg_reader *reader, struct loaded_image *loaded);
void agg_reader_free(struct agg_reader *reader);

/* Brings the table up to the end of a generation that a probe has cut. */
MUST_USE struct error *agg_read_through(struct agg_reader *reader,
					const struct aggregation *aggregation, uint32_t generation);

/*
 * These two bring every table up to the time of the first call; each aggregation must have
 * generations. Deliver earlier records to the sink in between, since they may clear a table.
 */
void agg_reader_end_generations(struct agg_reader *reader);
MUST_USE struct error *agg_read_ended(struct agg_reader *reader);

/* Empties the maps of the aggregations that have a user stack in their key. */
MUST_USE struct error *agg_read_user_stacks(struct agg_reader *reader);

/* Reads all that is left, once END has run. Generations still wait for their cuts. */
MUST_USE struct error *agg_read_rest(struct agg_reader *reader);

/* Adds to the tables the generations that no action has read. */
void agg_reader_finish(struct agg_reader *reader);
