/*
 * The waits that were going on when an off-CPU profile began. No probe saw them begin, so their
 * stacks are read from outside. earlier_waits.d tells when each ended.
 */
#pragma once

#include "engine/ustack/thread_walker.h"
#include "lang/tree.h"
#include "process/cgroup.h"

struct sleeper {
	struct thread_stack thread;
	pid_t pid;
	struct cgroup_names cgroup;
};

/* A zeroed one has none. */
struct earlier_waits {
	pid_t root;                  /* of the processes that count, or else */
	const struct cgroup *cgroup; /* theirs; with neither, all count */

	struct thread_walker *walker;
	struct map sleepers; /* from a task and its count of switches to a struct sleeper */
	VEC(const struct sleeper *) latest;
	struct arena arena;
};

void earlier_waits_free(struct earlier_waits *waits);

/*
 * Reads the threads that sleep. Call it as the probes go live. One call before that takes most of
 * the time out of that one.
 */
void earlier_waits_read(struct earlier_waits *waits);

struct earlier_wait {
	const char *name;              /* of the thread */
	const struct sleeper *sleeper; /* NULL if it woke before its stack was read */
	uint64_t end;                  /* 0 if it has not ended */
};

typedef VEC(struct earlier_wait) earlier_wait_list;

/* Returns how many more there were whose end was not seen. */
uint64_t earlier_waits_list(const struct earlier_waits *waits,
			    const struct aggregation *first_switch, uint64_t began,
			    earlier_wait_list *list);
