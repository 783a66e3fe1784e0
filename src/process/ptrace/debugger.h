/*
 * Holds all threads of a process with ptrace, passes its signals on, and reports only the stops
 * that its client caused. It changes no code, and hides its own traces from the program: the trap
 * flag, the effects of a forced SIGTRAP, and the EINTR with which a stop ends some system calls.
 *
 * A system call is never single-stepped, but run from its entry stop to its exit stop.
 */
#pragma once

#include "base/map.h"
#include "process/ptrace/breakpoints.h"
#include "process/ptrace/trap_guard.h"
#include "process/target.h"

enum syscall_phase {
	SYSCALL_OUTSIDE, /* as far as is known */
	SYSCALL_INSIDE,
	SYSCALL_LEAVING,    /* it has a result, and stops once more on its way out of the kernel */
	SYSCALL_RESTARTING, /* it will make the call again, unless a handler runs first */
};

struct thread {
	pid_t tid;

	bool is_running, is_stepping, is_in_group_stop, is_at_syscall_stop;
	bool is_at_breakpoint; /* must step off it before it can continue */
	bool must_stop_again;  /* before its next instruction */
	bool steps_itself;     /* it sets the trap flag, so the debugger cannot step it */
	int signal;            /* to deliver when it goes on */
	bool has_handler;      /* for that signal */

	enum syscall_phase syscall_phase;
	struct syscall_entry syscall;

	/* The instruction that it is single-stepping; the address is 0 if there is none. */
	uint64_t stepped_address;
	struct code_bytes stepped;

	struct thread_breakpoints breakpoints;
	struct trap_guard guard;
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
	struct tracee tracee;
	struct trap_action trap_action;
	struct map threads; /* by tid */
	struct thread *leaving;
	sigset_t signals, old_mask;
	bool is_open, has_executed;
};

/* Every thread will then report a stop. */
MUST_USE struct error *debugger_open(struct debugger *debugger, struct target *target,
				     const struct decoder *decoder);

/* Lets the process go on as if nothing had happened. */
void debugger_close(struct debugger *debugger);

enum stop_kind debugger_wait(struct debugger *debugger, struct thread **thread);
MUST_USE struct error *debugger_step(struct debugger *debugger, struct thread *thread);
MUST_USE struct error *debugger_continue(struct debugger *debugger, struct thread *thread,
					 const struct breakpoints *breakpoints);

/* Makes every running thread report a stop. */
void debugger_interrupt(struct debugger *debugger);
