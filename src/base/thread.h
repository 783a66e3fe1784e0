/* Threads, the clocks, and timed waits. */
#pragma once

#include <pthread.h>
#include <stdint.h>

/* The thread blocks every signal, so that each reaches the main thread. Returns 0 or an errno. */
int thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

/* How many this process may run on. */
size_t processor_count(void);

/*
 * Calls `job` once for each index below `count`, on at most so many threads, and waits for all. The
 * caller's thread is one of them, and takes the share of any that cannot be started.
 */
void run_in_parallel(size_t count, size_t threads, void (*job)(void *context, size_t index),
		     void *context);

/* CLOCK_MONOTONIC and CLOCK_REALTIME, in nanoseconds. */
uint64_t monotonic_time(void);
uint64_t wall_time(void);

/* Waits until the condition is signalled, or so many nanoseconds have passed. */
void condition_wait_for(pthread_cond_t *condition, pthread_mutex_t *lock, uint64_t nanoseconds);
