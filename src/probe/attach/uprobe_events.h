/*
 * This run's uprobe events in tracefs. A definition plants no breakpoint, but outlives its maker
 * and keeps its file system busy. So a small process waits for Dowse to end, however that happens,
 * and removes those that are left.
 */
#pragma once

#include "probe/attach/uprobe.h"

/* Call once, before the others. */
MUST_USE struct error *uprobe_events_open(struct catalog *catalog);

/* A name for a new event, which comes to exist with its first uprobe. */
unsigned uprobe_events_name(struct catalog *catalog);

/* These two return 0 or an errno. The ID is the `config` of a perf event. */
int uprobe_events_add(struct catalog *catalog, unsigned event, const struct uprobe_place *place,
		      uint64_t argument);
int uprobe_events_id(struct catalog *catalog, unsigned event, uint64_t *id);

/* Its perf events must be closed. The catalog's end removes all the others. */
void uprobe_events_remove(struct catalog *catalog, unsigned event);
