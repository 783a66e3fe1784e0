/* A process that -c started, or that -p named. The first of a run is $target. */
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include "process/process.h"
#include "process/terminal.h"

struct target {
	pid_t pid;
	struct process *process;
	int pidfd;           /* readable once it has ended */
	bool started;        /* by us */
	bool held;           /* stopped before its first instruction */
	bool ended;          /* and reaped, if we started it */
	int wait_status;     /* if we started it and it has ended */
	int ending_signal;   /* in the first: the signal to Dowse that ended the run, or 0 */
	struct target *next; /* of a further -c or -p */
	struct terminal_state terminal; /* as it was before we started it */

	/* If we started it. Tracing raises our own limit of descriptors. */
	const char *command;
	char **argv;
	struct rlimit descriptors;

	struct arena arena;
};

/* Splits the command into words, executes it, and holds it before its first instruction. */
MUST_USE struct error *target_start(const char *command, struct target **target);
MUST_USE struct error *target_grab(pid_t pid, struct target **target);

/* Appends a new run of the first target's command to its list. */
MUST_USE struct error *target_start_again(struct target *first);
struct target *target_last(struct target *first);

/* Lets a held target run. */
MUST_USE struct error *target_release(struct target *target);

/* Call when pidfd is readable. */
void target_reap(struct target *target);

/* Destroys the whole list, and kills each running command that Dowse started. */
void target_destroy(struct target *target);
DEFINE_CLEANUP(struct target *, target_destroy)
