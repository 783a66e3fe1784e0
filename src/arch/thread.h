/* A thread that ptrace has stopped. Each call returns 0 or an errno. */
#pragma once

#include <sys/types.h>

#include "base/macros.h"

enum {
	MAX_BREAKPOINTS = 4
};

/* Fills in the host's struct pt_regs, even for a 32-bit thread. */
MUST_USE int thread_read_registers(pid_t tid, void *registers);

/*
 * Replaces its hardware breakpoints, which change no code and hold for this thread alone. It may
 * stop at other addresses too.
 */
MUST_USE int thread_set_breakpoints(pid_t tid, const uint64_t *addresses, size_t count);

/* Makes sure that a breakpoint at the very next instruction will stop it. */
MUST_USE int thread_stay(pid_t tid);
