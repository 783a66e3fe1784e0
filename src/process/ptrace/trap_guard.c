#include "process/ptrace/trap_guard.h"

#include <sys/ptrace.h>
#include <unistd.h>

#include "process/ptrace/inject.h"

enum {
	SIGACTION_SIZE = 32, /* the kernel's struct sigaction, which starts with the handler */
};

static uint64_t mask_of(pid_t tid)
{
	uint64_t mask = 0;

	ptrace(PTRACE_GETSIGMASK, tid, (void *)sizeof(mask), &mask);
	return mask;
}

static void set_mask(pid_t tid, uint64_t mask)
{
	ptrace(PTRACE_SETSIGMASK, tid, (void *)sizeof(mask), &mask);
}

/* SIG_DFL may be the result of another thread's forced SIGTRAP, not yet repaired. */
static struct error *learn_action(struct trap_action *action, pid_t tid,
				  const struct signal_state *signals)
{
	if ((signals->ignored | signals->caught) & signal_bit(SIGTRAP) || !action->armed_guards)
		action->is_ignored = signals->ignored & signal_bit(SIGTRAP);
	if (!action->is_ignored)
		return NULL;
	if (tracee_has_seccomp(tid))
		return error_new(
			"pid %d ignores SIGTRAP, which stepping would undo, and its seccomp "
			"filter may forbid putting that back",
			action->tracee->pid);
	if (!inject_find_instruction(action->tracee, &action->syscall_instruction))
		return error_new("pid %d ignores SIGTRAP, which stepping would undo, and has no "
				 "system-call instruction by which to put that back",
				 action->tracee->pid);
	return NULL;
}

struct error *trap_guard_arm(struct trap_guard *guard, struct trap_action *action, pid_t tid)
{
	if (guard->is_armed)
		return NULL;

	struct signal_state signals = tracee_signals(tid);
	uint64_t mask = mask_of(tid);

	/* PTRACE_SETSIGMASK would drop a temporary mask (ppoll) before its signal is delivered. */
	if (mask & signal_bit(SIGTRAP) && mask != signals.blocked)
		return NULL;
	TRY(learn_action(action, tid, &signals));
	*guard = (struct trap_guard){ .is_armed = true,
				      .has_unblocked = mask & signal_bit(SIGTRAP) };
	action->armed_guards++;
	if (guard->has_unblocked)
		set_mask(tid, mask & ~signal_bit(SIGTRAP));
	return NULL;
}

void trap_guard_disarm(struct trap_guard *guard, struct trap_action *action, pid_t tid)
{
	if (guard->has_unblocked)
		set_mask(tid, mask_of(tid) | signal_bit(SIGTRAP));
	if (guard->holds_for_thread)
		tgkill(action->tracee->pid, tid, SIGTRAP);
	if (guard->holds_for_process)
		kill(action->tracee->pid, SIGTRAP);
	action->armed_guards -= guard->is_armed;
	*guard = (struct trap_guard){ 0 };
}

static bool call_sigaction(const struct trap_action *action, pid_t tid, uint64_t new, uint64_t old)
{
	const uint64_t arguments[] = { SIGTRAP, new, old, sizeof(uint64_t) };

	return inject_syscall(action->tracee, tid, action->syscall_instruction, "rt_sigaction",
			      arguments);
}

/* The kernel has kept the action's flags and mask, so only its handler is changed. */
static void ignore_again(const struct trap_action *action, pid_t tid, uint64_t scratch)
{
	const struct tracee *tracee = action->tracee;
	size_t size = tracee->decoder->word_size; /* less than 8 only on little-endian x86 */
	uint64_t handler = 0, ignore = (uintptr_t)SIG_IGN;

	if (call_sigaction(action, tid, 0, scratch) &&
	    pread(tracee->memory, &handler, size, (off_t)scratch) > 0 &&
	    handler == (uintptr_t)SIG_DFL &&
	    pwrite(tracee->memory, &ignore, size, (off_t)scratch) > 0)
		call_sigaction(action, tid, scratch, 0);
}

/* Uses the memory just below the stack pointer as scratch space. */
void trap_guard_repair(struct trap_action *action, pid_t tid)
{
	if (!inject_find_instruction(action->tracee, &action->syscall_instruction))
		return;

	uint64_t scratch = tracee_sp(tid) - SIGACTION_SIZE;
	uint8_t saved[SIGACTION_SIZE];
	ssize_t size = pread(action->tracee->memory, saved, sizeof(saved), (off_t)scratch);

	ignore_again(action, tid, scratch);
	if (size > 0 && pwrite(action->tracee->memory, saved, size, (off_t)scratch) < 0)
		notice("cannot restore the stack of thread %d", tid);
}

bool trap_guard_withholds(struct trap_guard *guard, const struct trap_action *action,
			  const siginfo_t *info)
{
	if (info->si_signo != SIGTRAP)
		return false;
	/* The program's own trap instruction unblocks SIGTRAP for good. */
	if (info->si_code > 0) {
		guard->has_unblocked = false;
		return false;
	}
	if (!guard->has_unblocked)
		return action->is_ignored && action->armed_guards;
	*(info->si_code == SI_TKILL ? &guard->holds_for_thread : &guard->holds_for_process) = true;
	return true;
}
