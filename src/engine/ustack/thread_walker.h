/*
 * The stacks of threads that are asleep, without a probe and without stopping them. The walk reads
 * the live process, so it counts only if the thread's state is the same afterwards as before.
 */
#pragma once

#include "probe/thread_state.h"
#include "process/process.h"
#include "symbolize/user_stack.h"

struct thread_stack {
	pid_t tid;
	struct thread_state state;
	const struct user_stack *user; /* NULL if it has no user memory */
	uint8_t word_size;
};

enum walk_result {
	THREAD_WALKED,
	THREAD_MOVES, /* only `state` is filled in */
	THREAD_GONE,
};

struct thread_walker;

/* The catalog must outlive it, and owns the stacks. */
MUST_USE struct error *thread_walker_create(struct catalog *catalog, struct thread_walker **walker);
void thread_walker_destroy(struct thread_walker *walker);
DEFINE_CLEANUP(struct thread_walker *, thread_walker_destroy)

/* The threads that follow are this process's. */
void thread_walker_enter(struct thread_walker *walker, struct process *process);

/*
 * A thread that is on a CPU has stale registers, and looks just like one that waits for a CPU. So
 * either MOVES, unless the caller knows that it `is_starved`.
 */
enum walk_result thread_walk(struct thread_walker *walker, pid_t tid, bool is_starved,
			     struct thread_stack *thread);

/* False if the thread has gone. */
bool thread_walker_read_state(const struct thread_walker *walker, pid_t tid,
			      struct thread_state *state);

/* Whether a thread has not run since it had this state. */
bool thread_walker_is_current(const struct thread_walker *walker, pid_t tid,
			      const struct thread_state *state);

/* The symbol of the process's variable at an address, or NULL. */
const char *thread_walker_variable_at(struct thread_walker *walker, uint64_t address,
				      uint64_t *offset);
