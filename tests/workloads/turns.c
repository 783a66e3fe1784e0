/*
 * turns sleep COUNT: sleeps COUNT times, then prints how often the kernel has counted it leaving
 * its CPU of its own accord. turns starve MS: wakes a thread named "starved", then keeps its CPU
 * from it for MS milliseconds.
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static long milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static long switches(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

/* getppid marks the start and the end of what is counted. */
static int sleep_often(long count)
{
	long before = switches();

	getppid();
	while (count--)
		usleep(5000);
	getppid();
	printf("the kernel counts %ld\n", switches() - before);
	return 0;
}

static void *await(void *turn)
{
	pthread_setname_np(pthread_self(), "starved");
	sem_wait(turn);
	return NULL;
}

static int starve(long duration)
{
	cpu_set_t one;
	pthread_t thread;
	sem_t turn;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	if (sched_setaffinity(0, sizeof(one), &one) || sem_init(&turn, 0, 0) ||
	    sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }) ||
	    pthread_create(&thread, NULL, await, &turn))
		return 1;

	/* Both have one priority, so each runs until it gives way. */
	sched_yield();
	sem_post(&turn);
	for (long end = milliseconds() + duration; milliseconds() <= end;)
		continue;
	return pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	return strcmp(argv[1], "sleep") ? starve(atol(argv[2])) : sleep_often(atol(argv[2]));
}
