/* What the engine sleeps on: a probe's doorbell, a signal to stop, and the target's end. */
#pragma once

#include "engine/loaded_image.h"
#include "process/target.h"

struct waiter {
	struct ring_buffer *doorbell;
	int signals;              /* the caller's: readable when a signal asks the run to end */
	int user_stacks, service; /* each may be -1 */
};

MUST_USE struct error *waiter_open(struct waiter *waiter, struct loaded_image *loaded);
void waiter_free(struct waiter *waiter);

/* Returns whether tracing should end. `targets` may be NULL. */
bool waiter_sleep(struct waiter *waiter, struct target *targets, uint64_t nanoseconds);
