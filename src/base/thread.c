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

uint64_t monotonic_time(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * (uint64_t)SECOND + time.tv_nsec;
}

void condition_wait_for(pthread_cond_t *condition, pthread_mutex_t *lock, uint64_t nanoseconds)
{
	uint64_t end = monotonic_time() + nanoseconds;

	pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC,
			       &(struct timespec){ end / SECOND, end % SECOND });
}
