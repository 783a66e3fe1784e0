/* Moves aggregations' data from the kernel into their tables. */
#pragma once

#include "engine/quiesce.h"
#include "engine/user_stacks.h"

struct harvest {
	struct loaded_image *loaded;
	struct crop *crops; /* by aggregation */
	bool complete;      /* no probe can fire again, and everything has been read */
	struct quiescer quiescer;
	struct user_stacks *stacks;
};

/* Also gives each aggregation its table. */
void harvest_open(struct harvest *harvest, struct loaded_image *loaded);
void harvest_free(struct harvest *harvest);

/* Brings the table up to the end of a generation that a probe has cut. */
MUST_USE struct error *harvest_through(struct harvest *harvest,
				       const struct aggregation *aggregation, uint32_t generation);

/*
 * These two bring every table up to the moment of the first; each aggregation must have
 * generations. The records from before that moment go to the sink in between, since they may clear
 * a table.
 */
void harvest_end_generations(struct harvest *harvest);
MUST_USE struct error *harvest_ended(struct harvest *harvest);

/* Empties the maps of the aggregations that have a user stack in their key. */
MUST_USE struct error *harvest_user_stacks(struct harvest *harvest);

/* Reads all that is left, once END has run. Generations still wait for their cuts. */
MUST_USE struct error *harvest_rest(struct harvest *harvest);

/* Adds what no cut asked for. */
void harvest_finish(struct harvest *harvest);
