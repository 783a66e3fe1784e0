#include "inspect/debugger.h"

#include <dirent.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#define OPTIONS (PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT)

static struct thread *thread_of(struct debugger *debugger, pid_t tid)
{
	void **slot = map_slot(&debugger->threads, &tid, sizeof(tid));

	if (!*slot) {
		*slot = xcalloc(1, sizeof(struct thread));
		*(struct thread *)*slot = (struct thread){ tid, .is_running = true };
	}
	return *slot;
}

/* A thread that a seized one has just made is ours already, and cannot be seized again. */
static struct error *seize_new_threads(struct debugger *debugger, bool *found)
{
	pid_t pid = debugger->target->pid;
	AUTO_FREE char *path = xasprintf("/proc/%d/task", pid);
	DIR *tasks = opendir(path);
	int code = tasks ? 0 : errno;

	*found = false;
	for (const struct dirent *entry; tasks && (entry = readdir(tasks));) {
		pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (tid <= 0 || map_get(&debugger->threads, &tid, sizeof(tid)))
			continue;
		if (ptrace(PTRACE_SEIZE, tid, NULL, (void *)OPTIONS)) {
			code = errno;
			continue;
		}
		thread_of(debugger, tid);
		*found = true;
	}
	if (tasks)
		closedir(tasks);
	return debugger->threads.entries.count
		       ? NULL
		       : error_system(code, "cannot attach to pid %d with ptrace", pid);
}

/* A command is held in the older way, which cannot be interrupted. We stop it to change over. */
static struct error *stop_and_release(struct target *target)
{
	kill(target->pid, SIGSTOP);
	TRY(target_release(target));
	TEMP_FAILURE_RETRY(
		waitid(P_PID, target->pid, &(siginfo_t){ 0 }, WSTOPPED | WEXITED | WNOWAIT));
	return NULL;
}

struct error *debugger_open(struct debugger *debugger, struct target *target)
{
	static const int awaited[] = { SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT };
	bool was_held = target->held;

	*debugger = (struct debugger){ .target = target, .is_open = true };
	sigemptyset(&debugger->signals);
	for (size_t i = 0; i < ARRAY_SIZE(awaited); i++)
		sigaddset(&debugger->signals, awaited[i]);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &debugger->signals, &debugger->old_mask);
	if (was_held)
		TRY(stop_and_release(target));
	for (bool found = true; found;)
		TRY(seize_new_threads(debugger, &found));
	debugger_interrupt(debugger);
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

/* A step over a system call ends with TRAP_BRKPT. The program's own int3 gives SI_KERNEL. */
static enum stop_kind kind_of_signal(const struct thread *thread, const siginfo_t *info)
{
	if (info->si_signo == SIGTRAP && info->si_code == TRAP_HWBKPT)
		return thread->is_stepping ? STOP_STEP : STOP_BREAKPOINT;
	if (info->si_signo == SIGTRAP && thread->is_stepping &&
	    (info->si_code == TRAP_TRACE || info->si_code == TRAP_BRKPT))
		return STOP_STEP;
	return STOP_SIGNAL;
}

static enum stop_kind forget(struct debugger *debugger, struct thread *thread)
{
	ptrace(PTRACE_DETACH, thread->tid, NULL, NULL);
	debugger->leaving = map_remove(&debugger->threads, &thread->tid, sizeof(thread->tid));
	return STOP_EXIT;
}

static enum stop_kind classify(struct debugger *debugger, struct thread *thread, int status)
{
	int event = status >> 16;
	unsigned long message;
	siginfo_t info;

	thread->is_running = false;
	if (!WIFSTOPPED(status) || event == PTRACE_EVENT_EXIT)
		return forget(debugger, thread);
	if (event == PTRACE_EVENT_CLONE &&
	    !ptrace(PTRACE_GETEVENTMSG, thread->tid, NULL, &message) &&
	    !ptrace(PTRACE_INTERRUPT, (pid_t)message, NULL, NULL))
		thread_of(debugger, (pid_t)message);
	/* The thread that ran another program has taken the process's ID. */
	if (event == PTRACE_EVENT_EXEC &&
	    !ptrace(PTRACE_GETEVENTMSG, thread->tid, NULL, &message)) {
		pid_t former = (pid_t)message;

		if (former != thread->tid)
			free(map_remove(&debugger->threads, &former, sizeof(former)));
		debugger->has_executed = true;
	}
	thread->is_in_group_stop = event == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP;
	if (event || ptrace(PTRACE_GETSIGINFO, thread->tid, NULL, &info))
		return STOP_OTHER;

	enum stop_kind kind = kind_of_signal(thread, &info);

	thread->signal = kind == STOP_SIGNAL ? info.si_signo : 0;
	if (kind == STOP_STEP && thread->is_at_breakpoint)
		kind = STOP_OTHER;
	thread->is_at_breakpoint = kind == STOP_BREAKPOINT;
	return kind;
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
		if (tid < 0 || (arrived > 0 && arrived != SIGCHLD) || debugger->has_executed)
			break;
		if (tid)
			return kind;
	}
	return STOP_END;
}

struct error *debugger_resume(struct thread *thread, bool one_step,
			      const struct breakpoints *breakpoints)
{
	static const struct breakpoints none;
	int code = 0;

	thread->is_at_breakpoint &= !one_step;
	if (thread->is_at_breakpoint) {
		one_step = true;
		breakpoints = &none;
	}
	if (memcmp(breakpoints, &thread->breakpoints, sizeof(*breakpoints)))
		code = thread_set_breakpoints(thread->tid, breakpoints->addresses,
					      breakpoints->count);
	/* ESRCH: it was killed meanwhile, which the next wait will show. */
	if (code && code != ESRCH)
		return error_system(code, "cannot set a hardware breakpoint in thread %d",
				    thread->tid);
	thread->breakpoints = *breakpoints;
	thread->is_stepping = one_step;
	thread->is_running = true;
	if (thread->is_in_group_stop)
		ptrace(PTRACE_LISTEN, thread->tid, NULL, NULL);
	else
		ptrace(one_step ? PTRACE_SINGLESTEP : PTRACE_CONT, thread->tid, NULL,
		       (void *)(long)thread->signal);
	thread->signal = 0;
	return NULL;
}

/* A trap of ours that is still on its way would kill the process once we have gone. */
static bool awaits_our_trap(const struct thread *thread)
{
	siginfo_t info;

	for (struct __ptrace_peeksiginfo_args which = { .nr = 1 };
	     ptrace(PTRACE_PEEKSIGINFO, thread->tid, &which, &info) == 1; which.off++) {
		if (kind_of_signal(thread, &info) != STOP_SIGNAL)
			return true;
	}
	return false;
}

static void let_go(struct debugger *debugger, struct thread *thread)
{
	void *signal_number = (void *)(long)thread->signal;

	if (!thread_set_breakpoints(thread->tid, NULL, 0) && awaits_our_trap(thread)) {
		ptrace(PTRACE_CONT, thread->tid, NULL, signal_number);
		thread->signal = 0;
		thread->is_running = true;
	} else if (ptrace(PTRACE_DETACH, thread->tid, NULL, signal_number)) {
		thread->is_running = true; /* it was killed, and has that to report */
	} else {
		free(map_remove(&debugger->threads, &thread->tid, sizeof(thread->tid)));
	}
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
		if (take_status(debugger, tid, status, &thread) != STOP_EXIT)
			let_go(debugger, thread);
	}
	map_for_each(entry, &debugger->threads)
		free(entry->value);
	map_free(&debugger->threads);
	free(debugger->leaving);
	sigprocmask(SIG_SETMASK, &debugger->old_mask, NULL);
	debugger->is_open = false;
}
