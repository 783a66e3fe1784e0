#include "process/ptrace/thread_stop.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

/* An instruction under a uprobe ends its step with SI_USER, or with TRAP_BRKPT if it is a call. */
static enum stop_kind kind_of_signal(const struct thread *thread, const siginfo_t *info)
{
	int code = info->si_code;

	if (is_perf_breakpoint_signal(info))
		return breakpoints_contain(&thread->breakpoints.active, tracee_pc(thread->tid))
			       ? STOP_BREAKPOINT
			       : STOP_OTHER;
	if (info->si_signo != SIGTRAP)
		return STOP_SIGNAL;
	if (!thread->stepped_address)
		return code == TRAP_HWBKPT ? STOP_BREAKPOINT : STOP_SIGNAL;
	if (code == TRAP_TRACE || code == TRAP_HWBKPT ||
	    ((code == SI_USER || code == TRAP_BRKPT) &&
	     tracee_pc(thread->tid) != thread->stepped_address))
		return STOP_STEP;
	return STOP_SIGNAL;
}

bool thread_awaits_our_signal(const struct thread *thread)
{
	siginfo_t info;

	for (struct __ptrace_peeksiginfo_args which = { .nr = 1 };
	     ptrace(PTRACE_PEEKSIGINFO, thread->tid, &which, &info) == 1; which.off++) {
		if (kind_of_signal(thread, &info) != STOP_SIGNAL)
			return true;
	}
	return false;
}

static void end_step(struct thread *thread)
{
	if (thread->stepped_address)
		thread_end_step(thread->tid, &thread->stepped,
				tracee_pc(thread->tid) != thread->stepped_address);
	thread->stepped_address = 0;
}

/*
 * A stop, or a signal that only a traced process even gets, makes epoll_wait() and a few more fail
 * with EINTR. close() has done its work by then, and must not be repeated.
 */
static void undo_eintr(const struct debugger *debugger, struct thread *thread)
{
	if (thread->has_handler || !thread_got_eintr(thread->tid, &thread->syscall) ||
	    !strcmp(tracee_syscall_name(&debugger->tracee, thread->syscall.number), "close"))
		return;

	struct signal_state signals = tracee_signals(thread->tid);

	if (!(signals.pending & ~signals.blocked & signals.caught) &&
	    !thread_restart_syscall(thread->tid, &thread->syscall))
		thread->syscall_phase = SYSCALL_RESTARTING;
}

static enum stop_kind take_signal(struct debugger *debugger, struct thread *thread)
{
	siginfo_t info;

	if (ptrace(PTRACE_GETSIGINFO, thread->tid, NULL, &info))
		return STOP_OTHER;

	enum stop_kind kind = kind_of_signal(thread, &info);

	end_step(thread);
	if (kind != STOP_SIGNAL) {
		thread->syscall_phase = SYSCALL_OUTSIDE;
		thread->steps_itself = thread_steps_itself(thread->tid);
		/* A breakpoint must not stop the system calls of the repair. */
		if (info.si_signo == SIGTRAP && debugger->trap_action.is_ignored &&
		    !breakpoints_set(&thread->breakpoints, thread->tid, &no_breakpoints))
			trap_guard_repair(&debugger->trap_action, thread->tid);
		return kind;
	}
	if (!trap_guard_withholds(&thread->guard, &debugger->trap_action, &info)) {
		thread->signal = info.si_signo;
		thread->has_handler =
			tracee_signals(thread->tid).caught & signal_bit(info.si_signo);
	}
	undo_eintr(debugger, thread);
	return thread->signal ? STOP_SIGNAL : STOP_OTHER;
}

static enum stop_kind take_syscall_stop(struct debugger *debugger, struct thread *thread)
{
	struct __ptrace_syscall_info info = { 0 };

	thread->is_at_syscall_stop = true;
	ptrace(PTRACE_GET_SYSCALL_INFO, thread->tid, (void *)sizeof(info), &info);
	if (info.op == PTRACE_SYSCALL_INFO_ENTRY) {
		trap_guard_disarm(&thread->guard, &debugger->trap_action, thread->tid);
		thread->syscall_phase = SYSCALL_INSIDE;
		thread->syscall = (struct syscall_entry){ info.entry.nr, info.entry.args[0],
							  info.instruction_pointer };
	} else if (info.exit.rval <= -ERESTARTSYS && info.exit.rval >= -ERESTART_RESTARTBLOCK) {
		thread->syscall_phase = SYSCALL_RESTARTING;
	} else if (thread->is_stepping || info.exit.rval == -EINTR) {
		/* Only the next stop has all user registers, and can undo EINTR. */
		thread->syscall_phase = SYSCALL_LEAVING;
		thread->must_stop_again = true;
	} else {
		thread->syscall_phase = SYSCALL_OUTSIDE;
	}
	return STOP_OTHER;
}

/* The stop that PTRACE_INTERRUPT asks for, a group stop, or a new thread's first. */
static enum stop_kind take_interruption(struct debugger *debugger, struct thread *thread,
					int status)
{
	thread->is_in_group_stop = WSTOPSIG(status) != SIGTRAP;
	/* This stop came between a trap and its signal, which must be dequeued first. */
	if (thread_awaits_our_signal(thread)) {
		thread->must_stop_again |= take_flag(&thread->is_in_group_stop);
		thread->is_running = true;
		ptrace(PTRACE_CONT, thread->tid, NULL, NULL);
		return STOP_OTHER;
	}
	end_step(thread);
	undo_eintr(debugger, thread);
	if (thread->syscall_phase != SYSCALL_LEAVING)
		return STOP_OTHER;
	thread->syscall_phase = SYSCALL_OUTSIDE;
	return thread->is_stepping ? STOP_STEP : STOP_OTHER;
}

enum stop_kind thread_take_stop(struct debugger *debugger, struct thread *thread, int status)
{
	if (WSTOPSIG(status) == SYSCALL_STOP)
		return take_syscall_stop(debugger, thread);

	enum stop_kind kind = status >> 16 == PTRACE_EVENT_STOP
				      ? take_interruption(debugger, thread, status)
				      : take_signal(debugger, thread);

	if (kind == STOP_BREAKPOINT)
		thread->is_at_breakpoint = !thread->steps_itself;
	return kind == STOP_STEP && take_flag(&thread->is_at_breakpoint) ? STOP_OTHER : kind;
}
