/*
 * This run's uprobe and kprobe events in tracefs. A definition plants no breakpoint, but outlives
 * its maker and keeps its file system busy. So a small process waits for Dowse to end, however that
 * happens, and removes those that are left.
 */
#pragma once

#include "probe/attach/uprobe.h"

/* Call before the others. */
MUST_USE struct error *dynamic_events_open(struct catalog *catalog);

/* A name for a new event, which comes to exist with its first probe. */
unsigned dynamic_events_name(struct catalog *catalog);

/* These three return 0 or an errno. The ID is the `config` of a perf event. */
int dynamic_events_add_uprobe(struct catalog *catalog, unsigned event,
			      const struct uprobe_place *place, uint64_t argument);
int dynamic_events_add_kprobe(struct catalog *catalog, unsigned event, const char *place,
			      bool returns);
int dynamic_events_id(struct catalog *catalog, unsigned event, uint64_t *id);

/* Its perf events must be closed. The catalog's end removes all the others. */
void dynamic_events_remove(struct catalog *catalog, unsigned event);
