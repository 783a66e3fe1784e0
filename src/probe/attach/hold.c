/*
 * Most holds last a millisecond, and end when `served` is written. A thread of the engine, the
 * keeper, looks after the others while the main thread attaches probes or is blocked:
 *
 * - A thread that waits in its probe burns a CPU. It also delays the RCU grace period, and on Linux
 *   6.1 holds the uprobe's lock, that attaching a probe may have to wait for. So the keeper
 *   parks it in a ptrace stop. It is in no system call, so none fails; its parent is not told; and
 *   it runs again when its tracer ends, however that happens. If ptrace is refused, it stays
 *   in its probe.
 * - A command that was stopped at exec() has no timer of its own, so the keeper continues it.
 */
#include "probe/attach/hold.h"

#include <signal.h>
#include <sys/ptrace.h>

#include "base/thread.h"

enum {
	KEEPER_PERIOD = 25000000
};

struct holder {
	const volatile uint64_t *closed;
	volatile struct holds *holds;
	pid_t target;
	sigset_t old_mask; /* from holder_accept() */
	pthread_t keeper;

	pthread_mutex_t lock; /* of what follows, and of `served` */
	pthread_cond_t changed;
	bool is_ending;
	uint64_t execs_accepted, execs_continued;
	struct hold_timer exec_timer; /* all 0 unless the target is stopped */
};

static struct hold_timer timer_start(void)
{
	uint64_t now = monotonic_time();

	return (struct hold_timer){ now, now };
}

static void continue_target(struct holder *holder, uint64_t execs)
{
	if (execs <= holder->execs_continued)
		return;
	holder->execs_continued = execs;
	holder->exec_timer = (struct hold_timer){ 0 };
	kill(holder->target, SIGCONT);
}

static void wait_one_period(struct holder *holder)
{
	condition_wait_for(&holder->changed, &holder->lock, KEEPER_PERIOD);
	holder->holds->heartbeat++;
	if (holder->holds->execs_stopped == holder->execs_continued)
		return;
	if (!holder->exec_timer.start)
		holder->exec_timer = timer_start();
	if (!*holder->closed) {
		if (!hold_has_expired(holder->holds, &holder->exec_timer, monotonic_time()))
			return;
		hold_give_up(holder->holds);
	}
	continue_target(holder, holder->holds->execs_stopped);
}

/* Returns the last ticket that it has parked, or 0. */
static uint64_t park_waiting_threads(volatile struct holds *holds)
{
	uint64_t last = 0;

	for (size_t i = 0; i < HOLD_SLOTS; i++) {
		uint64_t slot = holds->waiting[i], ticket = slot >> HOLD_TICKET_SHIFT;
		pid_t thread = slot % HOLD_PARKED;

		if (ticket <= holds->served || slot & HOLD_PARKED ||
		    ptrace(PTRACE_SEIZE, thread, NULL, NULL))
			continue;
		ptrace(PTRACE_INTERRUPT, thread, NULL, NULL);
		__sync_bool_compare_and_swap(&holds->waiting[i], slot, slot | HOLD_PARKED);
		last = MAX(last, ticket);
	}
	return last;
}

/* Runs in its own thread, whose exit detaches every tracee, whether stopped yet or not. */
static void *park_until_served(void *argument)
{
	struct holder *holder = argument;
	volatile struct holds *holds = holder->holds;
	struct hold_timer timer = timer_start();

	pthread_mutex_lock(&holder->lock);
	for (uint64_t served = holds->served, last = 0; !*holder->closed;) {
		if (holds->served == served) {
			uint64_t parked = park_waiting_threads(holds);

			last = MAX(last, parked);
		}
		if (holds->served >= last)
			break;
		if (hold_has_expired(holds, &timer, monotonic_time())) {
			hold_give_up(holds);
			break;
		}
		wait_one_period(holder);
	}
	pthread_mutex_unlock(&holder->lock);
	return NULL;
}

static void *keep(void *argument)
{
	struct holder *holder = argument;
	pthread_t parker;

	pthread_mutex_lock(&holder->lock);
	while (!holder->is_ending) {
		uint64_t begun = holder->holds->begun;

		wait_one_period(holder);
		if (holder->holds->served >= begun)
			continue;
		pthread_mutex_unlock(&holder->lock);
		if (!thread_start(&parker, park_until_served, holder))
			pthread_join(parker, NULL);
		pthread_mutex_lock(&holder->lock);
	}
	pthread_mutex_unlock(&holder->lock);
	return NULL;
}

struct error *holder_create(struct trace_control *control, const struct catalog *catalog,
			    struct holder **result)
{
	AUTO_FREE struct holder *holder = xcalloc(1, sizeof(*holder));

	*holder = (struct holder){ &control->closed, &control->holds, catalog->target,
				   .lock = PTHREAD_MUTEX_INITIALIZER,
				   .changed = PTHREAD_COND_INITIALIZER };
	holder->holds->limit = catalog->options->holdtime;

	int code = thread_start(&holder->keeper, keep, holder);

	if (code)
		return error_system(code, "cannot start a thread");
	*result = TAKE(holder);
	return NULL;
}

void holder_destroy(struct holder *holder)
{
	if (!holder)
		return;
	pthread_mutex_lock(&holder->lock);
	holder->is_ending = true;
	continue_target(holder, holder->holds->execs_stopped);
	pthread_cond_broadcast(&holder->changed);
	pthread_mutex_unlock(&holder->lock);
	pthread_join(holder->keeper, NULL);
	free(holder);
}

/* Ctrl-Z must wait until holder_release(), since it would stop the keeper too. */
bool holder_accept(struct holder *holder)
{
	uint64_t requested = __atomic_load_n(&holder->holds->requested, __ATOMIC_ACQUIRE);
	sigset_t stops;

	if (requested == holder->holds->served)
		return false;
	sigemptyset(&stops);
	sigaddset(&stops, SIGTSTP);
	sigaddset(&stops, SIGTTOU);
	sigprocmask(SIG_BLOCK, &stops, &holder->old_mask);
	holder->holds->begun = requested;
	holder->execs_accepted = holder->holds->execs_stopped;
	return true;
}

void holder_release(struct holder *holder)
{
	pthread_mutex_lock(&holder->lock);
	holder->holds->served = holder->holds->begun;
	continue_target(holder, holder->execs_accepted);
	pthread_cond_broadcast(&holder->changed);
	pthread_mutex_unlock(&holder->lock);
	sigprocmask(SIG_SETMASK, &holder->old_mask, NULL);
}
