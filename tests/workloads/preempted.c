/*
 * preempted SEED THREADS ROUNDS: threads that are preempted and migrated all the time.
 *
 * In each round a thread draws a number, passes it to hit() by way of via_even() or via_odd(), and
 * writes it as text to /dev/null. Two real-time threads do the same whenever their timers expire,
 * and move the others between CPUs. Each round is printed as "THREAD NUMBER" at the end.
 */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sdt.h>
#include <unistd.h>

#define FRAME __attribute__((noinline, used))

enum {
	MAX_THREADS = 64,
	INTRUDERS = 2,
	LONGEST_NAP_US = 3000,
};

struct worker {
	pthread_t thread;
	pid_t tid;
	unsigned seed;
	long *numbers, done;
};

static struct worker workers[MAX_THREADS + INTRUDERS];
static long threads, rounds, running;
static int sink;
static cpu_set_t allowed;
static pthread_barrier_t start;

void hit(long number, long twice, long negated, const char *text);
void via_even(long number, const char *text);
void via_odd(long number, const char *text);

FRAME void hit(long number, long twice, long negated, const char *text)
{
	DTRACE_PROBE4(preempted, mark, number, twice, negated, text);
	if (write(sink, text, strlen(text)) < 0)
		abort();
}

/* The assembly keeps each call from becoming a jump, and the two from being merged. */
FRAME void via_even(long number, const char *text)
{
	hit(number, 2 * number, -number, text);
	__asm__ volatile("nop");
}

FRAME void via_odd(long number, const char *text)
{
	hit(number, 2 * number, -number, text);
	__asm__ volatile("nop; nop");
}

static void play_round(struct worker *worker)
{
	long number = 1 + (rand_r(&worker->seed) >> rand_r(&worker->seed) % 24);
	char text[24];

	snprintf(text, sizeof(text), "%ld", number);
	worker->numbers[worker->done++] = number;
	(number % 2 ? via_odd : via_even)(number, text);
}

static void *work(void *argument)
{
	struct worker *worker = argument;

	worker->tid = gettid();
	pthread_barrier_wait(&start);
	while (worker->done < rounds)
		play_round(worker);
	__atomic_fetch_sub(&running, 1, __ATOMIC_RELAXED);
	pthread_barrier_wait(&start);
	return NULL;
}

/* Pins a worker to the caller's CPU, or frees it. */
static void migrate_one(unsigned *seed)
{
	cpu_set_t here;

	CPU_ZERO(&here);
	CPU_SET(sched_getcpu(), &here);

	const cpu_set_t *cpus = rand_r(seed) % 2 ? &here : &allowed;

	sched_setaffinity(workers[rand_r(seed) % threads].tid, sizeof(*cpus), cpus);
}

static void *intrude(void *argument)
{
	struct worker *worker = argument;

	pthread_barrier_wait(&start);
	pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){ 1 });
	while (worker->done < rounds && __atomic_load_n(&running, __ATOMIC_RELAXED)) {
		usleep(rand_r(&worker->seed) % LONGEST_NAP_US);
		play_round(worker);
		if (rand_r(&worker->seed) % 4 == 0)
			migrate_one(&worker->seed);
	}
	pthread_barrier_wait(&start);
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;
	running = threads = atol(argv[2]);
	rounds = atol(argv[3]);
	sink = open("/dev/null", O_WRONLY);
	if (threads < 1 || threads > MAX_THREADS || sched_getaffinity(0, sizeof(allowed), &allowed))
		return 2;
	pthread_barrier_init(&start, NULL, threads + INTRUDERS);
	for (long i = 0; i < threads + INTRUDERS; i++) {
		workers[i].seed = atol(argv[1]) * MAX_THREADS * 2 + i;
		workers[i].numbers = calloc(rounds, sizeof(long));
		if (pthread_create(&workers[i].thread, NULL, i < threads ? work : intrude,
				   &workers[i]))
			return 1;
	}
	for (long i = 0; i < threads + INTRUDERS; i++) {
		pthread_join(workers[i].thread, NULL);
		for (long round = 0; round < workers[i].done; round++)
			printf("%ld %ld\n", i, workers[i].numbers[round]);
	}
	return 0;
}
