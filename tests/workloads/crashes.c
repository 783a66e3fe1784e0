/*
 * Crashes in the way that its argument names. Tests find each guilty line by the comment on it.
 * With a second argument, it first says "ready" and waits for a line of input.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define APART __attribute__((noinline, used))

typedef void action(void);

static volatile int counter;
static action *volatile callback;
static action *const *volatile callbacks;
static jmp_buf escape;

APART static void tick(void)
{
	counter++;
}

APART static void tock(void)
{
	counter--;
}

APART static void landing(void)
{
	__builtin_trap();
}

#ifdef __s390x__
#define RETURN_SLOT 14
#else
#define RETURN_SLOT 1
#endif

/* Overwrites the saved frame pointer and the return address, as an overflow would. */
APART static void corrupt_stack(uintptr_t value)
{
	volatile uintptr_t *frame = __builtin_frame_address(0);

	tick();
	frame[0] = 0;
	frame[RETURN_SLOT] = value;
} /* guilty: return */

APART static void smash(void)
{
	corrupt_stack(0); /* caller: smash */
	tock();
}

APART static void smash_with_text(void)
{
	corrupt_stack((uintptr_t)0x4141414141414141);
	tock();
}

APART static void smash_with_code(void)
{
	corrupt_stack((uintptr_t)landing);
	tock();
}

/* The call is a jump, so it leaves nothing of this function on the stack. */
APART static void dispatch(void)
{
	tick();
	callback(); /* guilty: dispatch */
}

APART static void call_null(void)
{
	dispatch();
	tock();
}

APART static void call_stale(void)
{
	void *page = mmap(NULL, getpagesize(), PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS,
			  -1, 0);

	printf("%p\n", page);
	fflush(stdout);
	callback = (action *)page;
	munmap(page, getpagesize());
	call_null();
}

APART static void call_from_table(action *const *table, long index)
{
	table[index](); /* guilty: table */
	tock();
}

static void call_table(void)
{
	static action *const table[] = { tock, tick, (action *)0x1234 };

	callbacks = table;
	for (volatile long index = 0; index < 3; index++)
		call_from_table(callbacks, index);
}

static void call_without_table(void)
{
	call_from_table(callbacks, counter + 1);
}

static void *run_smash(void *unused)
{
	printf("%d\n", gettid());
	fflush(stdout);
	smash();
	return unused;
}

APART static void busy_elsewhere(void)
{
	counter++;
}

static void smash_in_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, run_smash, NULL);
	for (;;)
		busy_elsewhere();
}

static void recover(int signal)
{
	siglongjmp(escape, signal);
}

static void handle(void)
{
	signal(SIGSEGV, recover);
	for (volatile int round = 0; round < 20; round++) {
		if (!sigsetjmp(escape, 1))
			smash();
	}
	puts("recovered");
	exit(7);
}

/* Calls tick() for each 0 and tock() for each 1 in a number's bits, lowest first. */
APART static void spell(unsigned bits, int count)
{
	for (int i = 0; i < count; i++) {
		if (bits >> i % 32 & 1)
			tock();
		else
			tick();
	}
}

static void long_way(void)
{
	volatile int count = 600;

	spell(0x9e3779b9, count);
	smash();
}

APART static void leap(int depth)
{
	if (depth > 0)
		leap(depth - 1);
	else if (!depth)
		longjmp(escape, 1);
	tock();
}

static void on_signal(int signal)
{
	counter += signal;
}

static int compare(const void *a, const void *b)
{
	return *(const char *)a - *(const char *)b;
}

/* All the honest ways for a return not to follow its call. */
APART static void wander(void)
{
	char letters[] = "cab";

	if (!setjmp(escape))
		leap(3);
	signal(SIGUSR1, on_signal);
	raise(SIGUSR1);
	qsort(letters, strlen(letters), 1, compare);
	callback = tock;
	dispatch();
	puts(letters);
}

static void wander_and_abort(void)
{
	wander();
	abort();
}

static void survive(void)
{
	wander();
	exit(42);
}

static void crash_in_library(void)
{
	double (*function)(double *, double) = NULL;
	void *library = dlopen("libm.so.6", RTLD_NOW);

	*(void **)&function = library ? dlsym(library, "modf") : NULL;
	if (function)
		function(NULL, 1.5);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		action *run;
	} ways[] = {
		{ "smash", smash },
		{ "text", smash_with_text },
		{ "code", smash_with_code },
		{ "null", call_null },
		{ "stale", call_stale },
		{ "table", call_table },
		{ "no-table", call_without_table },
		{ "thread", smash_in_thread },
		{ "handle", handle },
		{ "long", long_way },
		{ "abort", wander_and_abort },
		{ "survive", survive },
		{ "library", crash_in_library },
	};

	if (argc > 2) {
		puts("ready");
		fflush(stdout);
		getchar();
	}
	for (size_t i = 0; argc > 1 && i < sizeof(ways) / sizeof(*ways); i++) {
		if (!strcmp(argv[1], ways[i].name))
			ways[i].run();
	}
	return 2;
}
