/*
 * A thread's hardware breakpoints. Those of perf are best: they stop the thread with a SIGSTOP that
 * the debugger takes away, and they vanish with the debugger. Those of ptrace force a SIGTRAP on
 * it, so they need a trap guard, and they stay if the debugger dies.
 */
#pragma once

#include <signal.h>

#include "arch/thread.h"

struct breakpoints {
	uint64_t addresses[MAX_BREAKPOINTS];
	size_t count;
};

extern const struct breakpoints no_breakpoints;

/* A zeroed one has none. */
struct thread_breakpoints {
	struct breakpoints active;
	int events[MAX_BREAKPOINTS]; /* perf's; those past the active ones are disabled */
	size_t event_count;
	bool are_ptrace; /* perf's cannot be had */
};

/* Replaces them. Returns 0 or an errno. */
MUST_USE int breakpoints_set(struct thread_breakpoints *own, pid_t tid,
			     const struct breakpoints *wanted);
void breakpoints_free(struct thread_breakpoints *own);

bool breakpoints_contain(const struct breakpoints *breakpoints, uint64_t address);
bool is_perf_breakpoint_signal(const siginfo_t *info);
