/* What the engine sleeps on: a probe's doorbell, a signal to stop, and the target's end. */
#pragma once

#include <signal.h>

#include "engine/loaded_image.h"
#include "process/target.h"

struct waiter {
	struct ring_buffer *doorbell;
	int signals;     /* 0 until it is opened */
	int user_stacks; /* or -1 */
	sigset_t old_mask;
};

/* Until waiter_free(), the ending_signals() no longer end the process. */
MUST_USE struct error *waiter_open(struct waiter *waiter, struct loaded_image *loaded);
void waiter_free(struct waiter *waiter);

/* Returns whether tracing should end. `targets` may be NULL. */
bool waiter_sleep(struct waiter *waiter, struct target *targets, uint64_t nanoseconds);
