/*
 * Calls to step through.
 *
 *	stepped once	  one call that recurses, loops and uses the C library
 *	stepped threads	  a call in each of two threads, at the same time
 *	stepped signal	  a call that is interrupted by a handler
 *	stepped forever	  threads that keep calling until standard input ends; then prints
 *"unharmed"
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static volatile int sink, arrived, ended;

/* NOLINTNEXTLINE(misc-no-recursion) */
static __attribute__((noinline, used)) long walk(long depth, const char *text)
{
	long sum = depth ? walk(depth - 1, text) : getppid() > 0;

	for (size_t i = 0; i < strlen(text); i++)
		sink = (int)(sum += text[i]);
	return sum;
}

/* Neither thread can finish before the other has begun. */
static __attribute__((noinline, used)) void *meet(void *name)
{
	__atomic_fetch_add(&arrived, 1, __ATOMIC_SEQ_CST);
	while (arrived < 2)
		usleep(1000);
	return name;
}

static void handle(int number)
{
	sink = number;
}

static __attribute__((noinline, used)) int interrupted(void)
{
	kill(getpid(), SIGUSR1);
	return sink + 1;
}

static void *keep_calling(void *text)
{
	while (!ended) {
		walk(1, text);
		usleep(1000);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	int forever = !strcmp(mode, "forever");
	pthread_t threads[2];

	signal(SIGUSR1, handle);
	if (!strcmp(mode, "signal"))
		return interrupted() != SIGUSR1 + 1;
	if (!strcmp(mode, "once"))
		return !walk(2, "abc");
	for (int i = 0; i < 2; i++)
		pthread_create(&threads[i], NULL, forever ? keep_calling : meet, i ? "b" : "a");
	while (forever && getchar() != EOF)
		continue;
	ended = 1;
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
	return puts("unharmed") < 0;
}
