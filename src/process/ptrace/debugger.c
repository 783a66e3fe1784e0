#include "process/ptrace/debugger.h"

#include <dirent.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/signals.h"
#include "process/ptrace/thread_stop.h"

#define OPTIONS \
	(PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT | PTRACE_O_TRACESYSGOOD)

static struct thread *thread_of(struct debugger *debugger, pid_t tid)
{
	void **slot = map_slot(&debugger->threads, &tid, sizeof(tid));

	if (!*slot) {
		*slot = xcalloc(1, sizeof(struct thread));
		*(struct thread *)*slot = (struct thread){ tid, .is_running = true };
	}
	return *slot;
}

static void remove_thread(struct debugger *debugger, pid_t tid, struct thread **kept)
{
	struct thread *thread = map_remove(&debugger->threads, &tid, sizeof(tid));

	if (!thread)
		return;
	debugger->trap_action.armed_guards -= thread->guard.is_armed;
	breakpoints_free(&thread->breakpoints);
	if (kept)
		*kept = thread;
	else
		free(thread);
}

/*
 * A thread that a seized one has just made is ours already, and cannot be seized again.
 * The main thread goes last. Once it is traced, a signal to it is sent even if it is ignored, as
 * SIGCHLD is by default, and that could end the sleep of a thread that is not ours yet.
 */
static struct error *seize_new_threads(struct debugger *debugger, bool *found)
{
	pid_t pid = debugger->target->pid;
	AUTO_FREE char *path = xasprintf("/proc/%d/task", pid);
	struct dirent **tasks = NULL;
	int count = scandir(path, &tasks, NULL, NULL);
	int code = count < 0 ? errno : 0;

	*found = false;
	while (count-- > 0) {
		AUTO_FREE struct dirent *entry = tasks[count];
		pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (tid <= 0 || map_get(&debugger->threads, &tid, sizeof(tid)))
			continue;
		if (ptrace(PTRACE_SEIZE, tid, NULL, (void *)OPTIONS)) {
			code = errno;
			continue;
		}
		thread_of(debugger, tid)->syscall = tracee_sleeping_call(tid);
		ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
		*found = true;
	}
	free(tasks);
	return debugger->threads.entries.count
		       ? NULL
		       : error_system(code, "cannot attach to pid %d with ptrace", pid);
}

/* PTRACE_INTERRUPT needs PTRACE_SEIZE, so detach a held command, stopped, to seize it. */
static struct error *stop_and_release(struct target *target)
{
	kill(target->pid, SIGSTOP);
	TRY(target_release(target));
	TEMP_FAILURE_RETRY(
		waitid(P_PID, target->pid, &(siginfo_t){ 0 }, WSTOPPED | WEXITED | WNOWAIT));
	return NULL;
}

struct error *debugger_open(struct debugger *debugger, struct target *target,
			    const struct decoder *decoder)
{
	bool was_held = target->held;

	*debugger = (struct debugger){ .target = target, .trap_action.tracee = &debugger->tracee };
	TRY(tracee_open(&debugger->tracee, target->pid, decoder));
	debugger->is_open = true;
	debugger->signals = ending_signals();
	sigaddset(&debugger->signals, SIGCHLD);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &debugger->signals, &debugger->old_mask);
	if (was_held)
		TRY(stop_and_release(target));
	for (bool found = true; found;)
		TRY(seize_new_threads(debugger, &found));
	if (was_held)
		kill(target->pid, SIGCONT);
	return NULL;
}

void debugger_interrupt(struct debugger *debugger)
{
	map_for_each(entry, &debugger->threads) {
		const struct thread *thread = entry->value;

		if (thread->is_running)
			ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL);
	}
}

static enum stop_kind take_event(struct debugger *debugger, struct thread *thread, int event)
{
	unsigned long message;

	if (ptrace(PTRACE_GETEVENTMSG, thread->tid, NULL, &message))
		return STOP_OTHER;

	pid_t other = (pid_t)message;

	if (event == PTRACE_EVENT_CLONE && !map_get(&debugger->threads, &other, sizeof(other)) &&
	    !ptrace(PTRACE_INTERRUPT, other, NULL, NULL))
		thread_of(debugger, other);
	/* The thread that ran another program has taken the process's ID. */
	if (event == PTRACE_EVENT_EXEC && other != thread->tid)
		remove_thread(debugger, other, NULL);
	debugger->has_executed |= event == PTRACE_EVENT_EXEC;
	return STOP_OTHER;
}

static enum stop_kind classify(struct debugger *debugger, struct thread *thread, int status)
{
	int event = status >> 16;

	thread->is_running = thread->is_in_group_stop = thread->is_at_syscall_stop = false;
	if (!WIFSTOPPED(status) || event == PTRACE_EVENT_EXIT) {
		ptrace(PTRACE_DETACH, thread->tid, NULL, NULL);
		remove_thread(debugger, thread->tid, &debugger->leaving);
		return STOP_EXIT;
	}
	if (event && event != PTRACE_EVENT_STOP)
		return take_event(debugger, thread, event);
	return thread_take_stop(debugger, thread, status);
}

static enum stop_kind take_status(struct debugger *debugger, pid_t tid, int status,
				  struct thread **thread)
{
	struct target *target = debugger->target;

	free(TAKE(debugger->leaving));
	if (tid == target->pid && !WIFSTOPPED(status)) {
		target->ended = true;
		target->wait_status = status;
	}
	*thread = thread_of(debugger, tid);
	return classify(debugger, *thread, status);
}

enum stop_kind debugger_wait(struct debugger *debugger, struct thread **thread)
{
	while (debugger->threads.entries.count && !debugger->has_executed) {
		int status;
		pid_t tid = waitpid(-1, &status, __WALL | WNOHANG);
		int arrived =
			tid > 0 ? sigtimedwait(&debugger->signals, NULL, &(struct timespec){ 0 })
				: 0;
		enum stop_kind kind =
			tid > 0 ? take_status(debugger, tid, status, thread) : STOP_END;

		if (!tid)
			arrived = sigwaitinfo(&debugger->signals, NULL);
		if (arrived > 0 && arrived != SIGCHLD)
			debugger->target->ending_signal = arrived;
		if (tid < 0 || debugger->target->ending_signal || debugger->has_executed)
			break;
		if (tid && !(*thread)->is_running)
			return kind;
	}
	return STOP_END;
}

static void restart(struct thread *thread, int request)
{
	if (take_flag(&thread->must_stop_again))
		ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL);
	ptrace(request, thread->tid, NULL, (void *)(long)thread->signal);
	thread->signal = 0;
	thread->has_handler = false;
	thread->is_running = true;
}

static struct error *set_breakpoints(struct thread *thread, const struct breakpoints *breakpoints)
{
	int code = breakpoints_set(&thread->breakpoints, thread->tid, breakpoints);

	/* ESRCH: it was killed meanwhile, which the next wait will show. */
	return code && code != ESRCH
		       ? error_system(code, "cannot set a hardware breakpoint in thread %d",
				      thread->tid)
		       : NULL;
}

/* A handler saves the thread's mask and sets its own, so the guard is armed anew inside it. */
static void deliver_signal(struct debugger *debugger, struct thread *thread)
{
	trap_guard_disarm(&thread->guard, &debugger->trap_action, thread->tid);
	if (thread->has_handler) {
		thread->syscall_phase = SYSCALL_OUTSIDE;
		thread->is_at_breakpoint = false;
		thread_stay(thread->tid);
	}
	thread->must_stop_again = true;
	restart(thread, PTRACE_SYSCALL);
}

/* A system call runs up to its entry stop. */
static void run_instruction(const struct debugger *debugger, struct thread *thread)
{
	const struct tracee *tracee = &debugger->tracee;
	uint64_t pc = tracee_pc(thread->tid);
	struct instruction instruction;

	thread->stepped = tracee_code_at(tracee, pc);
	if (tracee->decoder->decode(thread->stepped.bytes, thread->stepped.size, pc,
				    &instruction) &&
	    instruction.is_system_call) {
		restart(thread, PTRACE_SYSCALL);
	} else {
		thread->stepped_address = pc;
		restart(thread, PTRACE_SINGLESTEP);
	}
}

/* With ptrace's breakpoints it stops at each system call too, for the sake of the guard. */
static struct error *run_user_code(struct debugger *debugger, struct thread *thread,
				   const struct breakpoints *breakpoints)
{
	TRY(set_breakpoints(thread, breakpoints));
	if (!thread->is_stepping && !thread->breakpoints.are_ptrace) {
		trap_guard_disarm(&thread->guard, &debugger->trap_action, thread->tid);
		/* If another thread takes the wake-up signal, only the exit stop shows it. */
		restart(thread,
			thread->syscall_phase == SYSCALL_RESTARTING ? PTRACE_SYSCALL : PTRACE_CONT);
		return NULL;
	}
	if (thread->syscall_phase == SYSCALL_OUTSIDE)
		TRY(trap_guard_arm(&thread->guard, &debugger->trap_action, thread->tid));
	if (!thread->guard.is_armed || thread->syscall_phase == SYSCALL_RESTARTING)
		TRY(set_breakpoints(thread, &no_breakpoints));
	if (thread->is_stepping && thread->guard.is_armed &&
	    thread->syscall_phase == SYSCALL_OUTSIDE)
		run_instruction(debugger, thread);
	else
		restart(thread, PTRACE_SYSCALL);
	return NULL;
}

static struct error *resume(struct debugger *debugger, struct thread *thread,
			    const struct breakpoints *breakpoints)
{
	if (thread->signal)
		deliver_signal(debugger, thread);
	else if (thread->is_in_group_stop)
		restart(thread, PTRACE_LISTEN);
	else if (thread->syscall_phase == SYSCALL_INSIDE ||
		 thread->syscall_phase == SYSCALL_LEAVING)
		restart(thread, PTRACE_SYSCALL);
	else
		return run_user_code(debugger, thread, breakpoints);
	return NULL;
}

struct error *debugger_step(struct debugger *debugger, struct thread *thread)
{
	thread->is_at_breakpoint = false;
	thread->is_stepping = true;
	return resume(debugger, thread, &no_breakpoints);
}

struct error *debugger_continue(struct debugger *debugger, struct thread *thread,
				const struct breakpoints *breakpoints)
{
	thread->is_stepping = thread->is_at_breakpoint;
	return resume(debugger, thread, thread->is_stepping ? &no_breakpoints : breakpoints);
}

/*
 * A pending signal of ours would kill or stop the process after the detach. And detaching at a
 * syscall stop could make the call fail with EINTR.
 */
static void let_go(struct debugger *debugger, struct thread *thread)
{
	error_free(set_breakpoints(thread, &no_breakpoints));
	if (thread->is_at_syscall_stop || thread_awaits_our_signal(thread)) {
		if (thread->signal)
			trap_guard_disarm(&thread->guard, &debugger->trap_action, thread->tid);
		thread->must_stop_again = thread->is_at_syscall_stop;
		restart(thread, PTRACE_CONT);
		return;
	}
	trap_guard_disarm(&thread->guard, &debugger->trap_action, thread->tid);
	if (ptrace(PTRACE_DETACH, thread->tid, NULL, (void *)(long)thread->signal))
		thread->is_running = true; /* it was killed, and has that to report */
	else
		remove_thread(debugger, thread->tid, NULL);
}

void debugger_close(struct debugger *debugger)
{
	struct thread *thread;
	int status;

	if (!debugger->is_open)
		return;
	debugger_interrupt(debugger);
	for (size_t i = debugger->threads.entries.count; i--;) {
		thread = debugger->threads.entries.items[i].value;
		if (!thread->is_running)
			let_go(debugger, thread);
	}
	for (pid_t tid; debugger->threads.entries.count &&
			(tid = TEMP_FAILURE_RETRY(waitpid(-1, &status, __WALL))) > 0;) {
		if (take_status(debugger, tid, status, &thread) != STOP_EXIT && !thread->is_running)
			let_go(debugger, thread);
	}
	while (debugger->threads.entries.count) {
		thread = debugger->threads.entries.items[0].value;
		remove_thread(debugger, thread->tid, NULL);
	}
	map_free(&debugger->threads);
	free(debugger->leaving);
	tracee_close(&debugger->tracee);
	sigprocmask(SIG_SETMASK, &debugger->old_mask, NULL);
	debugger->is_open = false;
}
