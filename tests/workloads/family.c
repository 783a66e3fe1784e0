/*
 * Takes the steps that its arguments name, in threads and children, and ends when they all have.
 *
 *     work=N          calls work() N times; each call passes the static probe family:::worked
 *     fork{ ... }     a child takes these steps, and the process goes on
 *     orphan{ ... }   the same in a grandchild, once its parent has died
 *     thread{ ... }   a thread takes these steps
 *     wait            for every descendant so far
 *     behead          the first thread exits, and another takes the remaining steps
 *     await=FILE      makes FILE.awaited, and waits for FILE
 *     load=LIBRARY    loads it, calls its work(), and unloads it
 *     exec=PROGRAM    runs it with the remaining steps
 *     code            prints the first byte of work(), where a breakpoint would be
 *     crash
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sdt.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_t first_thread, threads[16];
static int thread_count;
static volatile int result;
static int lifeline[2]; /* every descendant keeps it open */

int work(int number);
void crash(void);
static void *take_steps(void *steps);

__attribute__((noinline)) int work(int number)
{
	STAP_PROBE1(family, worked, number);
	if (number % 2) {
		__asm__ volatile("");
		return -1;
	}
	return 0;
}

__attribute__((noinline)) void crash(void)
{
	__builtin_trap();
}

static void wait_for_descendants(void)
{
	char nothing;

	while (thread_count)
		pthread_join(threads[--thread_count], NULL);
	close(lifeline[1]);
	if (read(lifeline[0], &nothing, 1) || pipe(lifeline))
		exit(1);
	while (wait(NULL) > 0)
		continue;
}

static void *live(void *steps)
{
	thread_count = 0;
	if (pipe(lifeline))
		exit(1);
	take_steps(steps);
	wait_for_descendants();
	exit(0);
}

static void *outlive_first_thread(void *steps)
{
	pthread_join(first_thread, NULL);
	return live(steps);
}

static void start_orphan(char **steps)
{
	pid_t parent = getpid();

	if (fork())
		exit(0);
	while (getppid() == parent)
		usleep(1000);
	live(steps);
}

static void await(const char *path)
{
	char mark[256];

	snprintf(mark, sizeof(mark), "%s.awaited", path);
	fclose(fopen(mark, "w"));
	while (access(path, F_OK))
		usleep(5000);
}

static void load(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);

	((int (*)(int))dlsym(library, "work"))(0);
	dlclose(library);
}

/* Returns the closing brace. */
static char **start_block(char **step)
{
	char **end = step, **steps;

	for (int depth = 1; depth;) {
		end++;
		depth += (strchr(*end, '{') != NULL) - (**end == '}');
	}
	steps = memcpy(calloc(end - step, sizeof(*steps)), step + 1,
		       (end - step - 1) * sizeof(*steps));
	if (!strcmp(*step, "thread{"))
		pthread_create(&threads[thread_count++], NULL, take_steps, steps);
	else if (!strcmp(*step, "fork{") && !fork())
		live(steps);
	else if (!strcmp(*step, "orphan{") && !fork())
		start_orphan(steps);
	return end;
}

static bool is(const char *step, const char *name)
{
	return !strncmp(step, name, strlen(name));
}

static void *take_steps(void *steps)
{
	for (char **step = steps; *step; step++) {
		char *value = strchr(*step, '=') ? strchr(*step, '=') + 1 : *step;

		if (strchr(*step, '{')) {
			step = start_block(step);
		} else if (is(*step, "work=")) {
			for (int i = 0; i < strtol(value, NULL, 10); i++)
				result = work(i);
		} else if (is(*step, "wait")) {
			wait_for_descendants();
		} else if (is(*step, "behead")) {
			first_thread = pthread_self();
			pthread_create(threads, NULL, outlive_first_thread, step + 1);
			pthread_exit(NULL);
		} else if (is(*step, "await=")) {
			await(value);
		} else if (is(*step, "load=")) {
			load(value);
		} else if (is(*step, "exec=")) {
			execvp(value, step);
			exit(1);
		} else if (is(*step, "code")) {
			dprintf(STDOUT_FILENO, "%02x\n", *(volatile unsigned char *)work);
		} else {
			crash();
		}
	}
	return NULL;
}

int main(int count, char **words)
{
	(void)count;
	live(words + 1);
}
