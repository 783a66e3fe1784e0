/*
 * Holds all threads of a process with ptrace, passes its signals on, and reports only the stops
 * that its client caused. It changes no memory.
 */
#pragma once

#include <signal.h>

#include "arch/thread.h"
#include "base/map.h"
#include "engine/target.h"

struct breakpoints {
	uint64_t addresses[MAX_BREAKPOINTS];
	size_t count;
};

struct thread {
	pid_t tid;

	bool is_running, is_stepping, is_in_group_stop;
	bool is_at_breakpoint; /* it must step off that before it can run on */
	int signal;            /* to deliver when it goes on */
	struct breakpoints breakpoints;
};

enum stop_kind {
	STOP_OTHER,  /* a new thread, or one that was interrupted */
	STOP_SIGNAL, /* it is about to get one of its own signals */
	STOP_BREAKPOINT,
	STOP_STEP,
	STOP_EXIT, /* the thread is freed by the next call */
	STOP_END,  /* no thread: the process has ended or run another program, or we must stop */
};

struct debugger {
	struct target *target;
	struct map threads; /* by tid */
	struct thread *leaving;
	sigset_t signals, old_mask;
	bool is_open, has_executed;
};

/* Every thread will then report a stop. */
MUST_USE struct error *debugger_open(struct debugger *debugger, struct target *target);

/* Lets the process go on as if nothing had happened. */
void debugger_close(struct debugger *debugger);

enum stop_kind debugger_wait(struct debugger *debugger, struct thread **thread);
MUST_USE struct error *debugger_resume(struct thread *thread, bool one_step,
				       const struct breakpoints *breakpoints);

/* Has every running thread report a stop. */
void debugger_interrupt(struct debugger *debugger);
