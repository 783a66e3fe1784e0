/* Injects a system call into a stopped thread, and then restores the thread's state. */
#pragma once

#include "process/ptrace/tracee.h"

/* Keeps `*address` if a system-call instruction still lies there, or else looks for one. */
bool inject_find_instruction(const struct tracee *tracee, uint64_t *address);

/*
 * The thread must be outside any system call, with no signal to deliver. `instruction` is the
 * address from above. Returns whether the call was made and succeeded.
 */
bool inject_syscall(const struct tracee *tracee, pid_t tid, uint64_t instruction, const char *name,
		    const uint64_t arguments[INJECTED_ARGUMENTS]);
