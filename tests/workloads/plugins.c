/*
 * Loads libraries, as its arguments say. Each is a step:
 *
 *	load=PATH	loads a library, and prints what its work(40) gives
 *	call		calls that again
 *	unload
 *	run=COMMAND	runs a shell command
 *	exec=PATH	runs another program, with the steps that remain
 *	await=PATH	creates PATH.awaited, and waits until PATH exists
 *	noise=COUNT	calls noise()
 *	memfd		makes descriptor 9 a file in memory
 *	block-cont	blocks SIGCONT
 *
 * Meanwhile a second thread waits in epoll_wait(). Any sign of having been stopped is printed.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

static void *library;
static volatile sig_atomic_t was_continued;

void noise(void);

__attribute__((noinline)) void noise(void)
{
	__asm__ volatile("");
}

static void note_continued(int signal)
{
	was_continued = signal;
}

static void block(int signal)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, signal);
	sigprocmask(SIG_BLOCK, &set, NULL);
}

static void *wait_for_nothing(void *unused)
{
	struct epoll_event event;

	epoll_wait(epoll_create1(EPOLL_CLOEXEC), &event, 1, -1);
	perror("epoll_wait");
	return unused;
}

static void call(void)
{
	long (*work)(long) = library ? (long (*)(long))dlsym(library, "work") : NULL;

	if (!work) {
		puts(dlerror());
		exit(1);
	}
	printf("%ld\n", work(40));
}

static void await_file(const char *path)
{
	char mark[256];

	snprintf(mark, sizeof(mark), "%s.awaited", path);
	close(creat(mark, 0666));
	while (access(path, F_OK))
		usleep(10000);
}

static void take_step(char **steps)
{
	char *value = *steps, *step = strsep(&value, "=");

	if (!strcmp(step, "load")) {
		library = dlopen(value, RTLD_NOW);
		call();
	} else if (!strcmp(step, "call")) {
		call();
	} else if (!strcmp(step, "unload")) {
		dlclose(library);
	} else if (!strcmp(step, "run")) {
		if (system(value))
			exit(1);
	} else if (!strcmp(step, "exec")) {
		*steps = value;
		execv(value, steps);
		exit(1);
	} else if (!strcmp(step, "await")) {
		await_file(value);
	} else if (!strcmp(step, "noise")) {
		for (long count = strtol(value, NULL, 10); count > 0; count--)
			noise();
	} else if (!strcmp(step, "memfd")) {
		dup2(memfd_create("plugin", 0), 9);
	} else if (!strcmp(step, "block-cont")) {
		block(SIGCONT);
	} else {
		exit(2);
	}
}

int main(int count, char **steps)
{
	pthread_t waiter;
	sigset_t pending;

	setlinebuf(stdout);
	signal(SIGCONT, note_continued);
	sigpending(&pending);
	block(SIGCHLD); /* or system() would disturb the waiter */
	pthread_create(&waiter, NULL, wait_for_nothing, NULL);
	for (int i = 1; i < count; i++)
		take_step(&steps[i]);
	if (was_continued || sigismember(&pending, SIGCONT))
		puts("SIGCONT");
	return 0;
}
