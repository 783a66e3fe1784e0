/* Functions that leave by tail calls. Each mode prints the results that its callers got. */
#include <execinfo.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __clang__
#define OPAQUE static __attribute__((noinline))
#else
#define OPAQUE static __attribute__((noipa))
#endif

enum {
	THREADS = 4,
	CALLS = 200,
};

static jmp_buf escape;

OPAQUE int last(int n)
{
	void *frames[16];

	if (n < 0)
		longjmp(escape, 1);
	if (n == 1)
		usleep(20000);
	return n == 2 ? backtrace(frames, 16) : n + 100;
}

static int (*volatile chosen)(int) = last;

OPAQUE int direct(int n)
{
	return n == 9 ? 9 : last(n);
}

OPAQUE int indirect(int n)
{
	return chosen(n);
}

OPAQUE int chain(int n)
{
	return indirect(n + 1);
}

OPAQUE long library(const char *digits)
{
	return strtol(digits, NULL, 10);
}

OPAQUE int odd(int n);

OPAQUE int even(int n)
{
	return n ? odd(n - 1) : 1;
}

OPAQUE int odd(int n)
{
	return n ? even(n - 1) : 0;
}

OPAQUE int descend(int n);

OPAQUE int nest(int n)
{
	return n ? descend(n - 1) + 1 : 0;
}

OPAQUE int descend(int n)
{
	return nest(n);
}

/* One call instruction, whose calls end by longjmp(), by a plain return, and by a tail call. */
static void escape_and_retry(void)
{
	static const int arguments[] = { -1, 9, -1, 5 };

	for (volatile size_t i = 0; i < sizeof(arguments) / sizeof(*arguments); i++) {
		if (!setjmp(escape))
			printf("%d\n", direct(arguments[i]));
	}
}

static void *call_often(void *total)
{
	for (int i = 0; i < CALLS; i++)
		*(long *)total += chain(10 + i);
	return NULL;
}

static void call_on_threads(void)
{
	pthread_t threads[THREADS];
	long totals[THREADS] = { 0 }, total = 0;

	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, call_often, &totals[i]);
	for (int i = 0; i < THREADS; i++) {
		pthread_join(threads[i], NULL);
		total += totals[i];
	}
	printf("%d %ld\n", THREADS * CALLS, total);
}

/* The caller is x86-64 code that has no file: push %rax; call *%rsi; pop %rcx; ret. */
static void call_from_generated_code(void)
{
	static const char code[] = "\x50\xff\xd6\x59\xc3";
	void *page = mmap(NULL, 1, PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(page, code, sizeof(code));
	for (int i = 0; i < 3; i++)
		printf("%d\n", ((int (*)(int, int (*)(int)))page)(5, direct));
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	if (!strcmp(mode, "kinds")) {
		printf("direct %d\n", direct(5));
		printf("indirect %d\n", indirect(6));
		printf("library %ld\n", library("-42"));
	} else if (!strcmp(mode, "chain")) {
		printf("%d\n", chain(0));
	} else if (!strcmp(mode, "backtrace")) {
		printf("%d\n", chain(1));
	} else if (!strcmp(mode, "recursion")) {
		printf("%d\n", even(600) + descend(300));
	} else if (!strcmp(mode, "escape")) {
		escape_and_retry();
	} else if (!strcmp(mode, "threads")) {
		call_on_threads();
	} else if (!strcmp(mode, "generated")) {
		call_from_generated_code();
	}
	return 0;
}
