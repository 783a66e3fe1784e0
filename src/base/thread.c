#include "base/thread.h"

#include <sched.h>
#include <signal.h>
#include <time.h>

#include "base/vec.h"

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

size_t processor_count(void)
{
	cpu_set_t usable;

	return sched_getaffinity(0, sizeof(usable), &usable) ? CPU_SETSIZE : CPU_COUNT(&usable);
}

struct job_queue {
	void (*job)(void *context, size_t index);
	void *context;
	size_t count, next;
};

static void *take_jobs(void *argument)
{
	struct job_queue *queue = argument;

	for (size_t i; (i = __atomic_fetch_add(&queue->next, 1, __ATOMIC_RELAXED)) < queue->count;)
		queue->job(queue->context, i);
	return NULL;
}

void run_in_parallel(size_t count, size_t threads, void (*job)(void *context, size_t index),
		     void *context)
{
	struct job_queue queue = { job, context, count };
	AUTO_VEC VEC(pthread_t) helpers = { 0 };
	pthread_t started;

	while (helpers.count + 1 < MIN(count, threads) &&
	       !thread_start(&started, take_jobs, &queue))
		vec_push(&helpers, started);
	take_jobs(&queue);
	vec_for_each(helper, &helpers)
		pthread_join(*helper, NULL);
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
