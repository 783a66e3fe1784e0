/*
 * A thread's hardware breakpoints. perf's are best: they send a SIGSTOP that the debugger
 * suppresses, and vanish with it. ptrace's force a SIGTRAP, so they need a trap guard, and they
 * stay if the debugger dies.
 */
#pragma once

#include <signal.h>

#include "arch/thread.h"

struct breakpoints {
	uint64_t addresses[MAX_BREAKPOINTS];
	size_t count;
};

extern const struct breakpoints no_breakpoints;

struct thread_breakpoints {
	struct breakpoints active;
	int events[MAX_BREAKPOINTS]; /* perf's; those past the active ones are disabled */
	size_t event_count;
	bool are_ptrace; /* perf breakpoints are unavailable */
};

/* Replaces them. Returns 0 or an errno. */
MUST_USE int breakpoints_set(struct thread_breakpoints *own, pid_t tid,
			     const struct breakpoints *wanted);
void breakpoints_free(struct thread_breakpoints *own);

bool breakpoints_contain(const struct breakpoints *breakpoints, uint64_t address);
bool is_perf_breakpoint_signal(const siginfo_t *info);
