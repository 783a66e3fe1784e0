#include "process/dismiss.h"

#include <poll.h>
#include <sys/wait.h>

#include "base/duration.h"
#include "base/signals.h"
#include "base/thread.h"

enum {
	GRACE_SECONDS = 3,
};

/* A command that is still held has run no code, and so has nothing to clean up. */
static bool is_running(const struct target *target)
{
	return target->started && !target->ended && !target->held;
}

/* The signal is left pending on `signals`, so that it ends every later wait too. */
static void await_commands(struct target *targets, int signals)
{
	uint64_t deadline = monotonic_time() + GRACE_SECONDS * (uint64_t)SECOND;

	for (struct target *target = targets; target; target = target->next) {
		struct pollfd watched[] = { { target->pidfd, POLLIN }, { signals, POLLIN } };
		uint64_t now = MIN(monotonic_time(), deadline);

		if (!is_running(target))
			continue;
		poll(watched, ARRAY_SIZE(watched), (int)((deadline - now) / MILLISECOND));
		if (watched[0].revents)
			target_reap(target);
	}
}

/* A stopped process would not see SIGTERM. */
static void terminate(const struct target *target)
{
	kill(target->pid, SIGTERM);
	kill(target->pid, SIGCONT);
}

static void end_commands(struct target *targets, int signals)
{
	if (signal_is_from_terminal(targets->ending_signal))
		await_commands(targets, signals);
	for (struct target *target = targets; target; target = target->next) {
		if (is_running(target))
			terminate(target);
	}
	await_commands(targets, signals);
	for (struct target *target = targets; target; target = target->next) {
		if (!is_running(target))
			continue;
		notice("pid %d did not end on SIGTERM, and is killed", target->pid);
		kill(target->pid, SIGKILL);
		target_reap(target);
	}
}

/* A command that ended of its own accord, as stty does, may mean its changes to last. */
void dismiss_commands(struct target *targets, int signals)
{
	bool any_runs = false;

	for (const struct target *target = targets; target; target = target->next)
		any_runs |= is_running(target);
	if (any_runs)
		end_commands(targets, signals);
	for (const struct target *target = targets; target; target = target->next) {
		if (any_runs || targets->ending_signal || WIFSIGNALED(target->wait_status))
			terminal_restore(&target->terminal, target->pid);
	}
}
