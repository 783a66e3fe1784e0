/*
 * Work that must be wound up however Dowse ends, even by SIGKILL, runs in a process of its own,
 * with its own name and session. It starts with all signals blocked, and gets SIGTERM when Dowse
 * ends or is asked to. Its standard output goes to memory, from where Dowse passes it on, so it
 * never waits for a reader.
 */
#pragma once

#include "base/error.h"

typedef struct error *worker_fn(void *context, uint64_t *result);

/* Of all that `work` does, only its output, its result and its error come back. */
MUST_USE struct error *worker_run(const char *name, worker_fn *work, void *context,
				  uint64_t *result);

/* For the work to call. Fails if too much of its output is waiting for the reader. */
MUST_USE struct error *worker_check_backlog(void);
