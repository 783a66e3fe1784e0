#include "base/thread.h"

#include <signal.h>
#include <time.h>

enum {
	SECOND = 1000000000
};

int thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
	sigset_t all, old;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);

	int code = pthread_create(thread, NULL, run, argument);

	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return code;
}

static uint64_t read_clock(clockid_t id)
{
	struct timespec time;

	clock_gettime(id, &time);
	return time.tv_sec * (uint64_t)SECOND + time.tv_nsec;
}

uint64_t monotonic_time(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

uint64_t wall_time(void)
{
	return read_clock(CLOCK_REALTIME);
}

void condition_wait_for(pthread_cond_t *condition, pthread_mutex_t *lock, uint64_t nanoseconds)
{
	uint64_t end = monotonic_time() + nanoseconds;

	pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC,
			       &(struct timespec){ end / SECOND, end % SECOND });
}
