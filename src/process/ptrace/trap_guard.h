/*
 * The kernel forces a debugger's SIGTRAP on a thread: if that signal is blocked or ignored, it is
 * unblocked and its action is reset to the default, which kills. A guard keeps the program from
 * noticing. While it is armed SIGTRAP is not blocked, and an action of SIG_IGN is put back after
 * each trap. It must be disarmed before the kernel uses the mask: at a system call, or a signal's
 * delivery.
 */
#pragma once

#include <signal.h>

#include "process/ptrace/tracee.h"

/* What the guards of a process share. */
struct trap_action {
	const struct tracee *tracee;
	size_t armed_guards;
	bool is_ignored;
	uint64_t syscall_instruction;
};

struct trap_guard {
	bool is_armed;
	bool has_unblocked;
	bool holds_for_thread, holds_for_process; /* a SIGTRAP that would be pending by now */
};

/* The guard stays unarmed while the thread has the temporary mask of a call such as ppoll(). */
MUST_USE struct error *trap_guard_arm(struct trap_guard *guard, struct trap_action *action,
				      pid_t tid);
void trap_guard_disarm(struct trap_guard *guard, struct trap_action *action, pid_t tid);

/* If SIGTRAP is ignored, call after each SIGTRAP that the debugger caused. */
void trap_guard_repair(struct trap_action *action, pid_t tid);

/* Call at any other signal. Returns whether the program must not get it now. */
bool trap_guard_withholds(struct trap_guard *guard, const struct trap_action *action,
			  const siginfo_t *info);
