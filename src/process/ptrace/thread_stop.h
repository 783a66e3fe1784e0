/* Classifies a thread's ptrace stops, and hides their side effects from the program. */
#pragma once

#include "process/ptrace/debugger.h"

static inline bool take_flag(bool *flag)
{
	bool was_set = *flag;

	*flag = false;
	return was_set;
}

/* For a signal, a system call or PTRACE_EVENT_STOP. It may set the thread running again. */
enum stop_kind thread_take_stop(struct debugger *debugger, struct thread *thread, int status);

/* Whether the signal of a step or a breakpoint is still in the thread's queue. */
bool thread_awaits_our_signal(const struct thread *thread);
