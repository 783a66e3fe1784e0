/*
 * Reaches getppid() through each kind of frame that troubles an unwinder. `stacks` takes every way
 * in turn, and `stacks NAME [ARGUMENT]` one of them, or one of the extra ones.
 */
#include <alloca.h>
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* A function with a frame of its own, whose last call is no jump. */
#define FRAME static __attribute__((noinline, used))
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

static const char *argument = "";
static jmp_buf way_back;
int initialized_variable = 1;
char large_variable[1 << 20];

FRAME void mark(void)
{
	KEEP(getppid());
}

FRAME void plain(void)
{
	mark();
	KEEP(0);
}

FRAME void *thread_main(void *result)
{
	mark();
	KEEP(result);
	return result;
}

FRAME void thread(void)
{
	pthread_t id;

	pthread_create(&id, NULL, thread_main, NULL);
	pthread_join(id, NULL);
	KEEP(0);
}

FRAME void handler(int number)
{
	mark();
	KEEP(number);
}

FRAME void signal_frame(void)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler }, NULL);
	KEEP(raise(SIGUSR1));
}

FRAME void other_stack(void)
{
	static char room[64 * 1024];

	sigaltstack(&(stack_t){ .ss_sp = room, .ss_size = sizeof(room) }, NULL);
	sigaction(SIGUSR2,
		  &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK | SA_SIGINFO },
		  NULL);
	KEEP(raise(SIGUSR2));
}

FRAME void grown(void)
{
	char *room = alloca(strlen(argument) + 3000);

	KEEP(room);
	mark();
	KEEP(room);
}

FRAME void realigned(void)
{
	_Alignas(256) char fixed[100];
	char *room = alloca(strlen(argument) + 100);

	KEEP(fixed);
	KEEP(room);
	grown();
	KEEP(room);
}

FRAME __attribute__((noreturn)) void escape(void)
{
	mark();
	longjmp(way_back, 1);
}

FRAME void ends_with_call(void)
{
	escape();
}

FRAME void no_return(void)
{
	if (!setjmp(way_back))
		ends_with_call();
}

FRAME int compare(const void *a, const void *b)
{
	mark();
	return *(const int *)a - *(const int *)b;
}

FRAME void callback(void)
{
	int pair[] = { 2, 1 };

	qsort(pair, 2, sizeof(int), compare);
	KEEP(pair);
}

/* The vdso leaves this clock to the kernel, so here the system call is clock_gettime(). */
FRAME void vdso(void)
{
	struct timespec time;

	KEEP(clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time));
}

FRAME void descend(long levels)
{
	if (levels)
		descend(levels - 1);
	else
		mark();
	KEEP(levels);
}

FRAME void deep(void)
{
	descend(strtol(argument, NULL, 10));
	KEEP(0);
}

FRAME void children(void)
{
	for (long left = strtol(argument, NULL, 10); left--; wait(NULL)) {
		if (!fork()) {
			plain();
			_exit(0);
		}
	}
}

#ifndef STATIC
/* Each library in the list has a function `library_call`, and is likely to take the last one's
 * place. */
FRAME void libraries(void)
{
	for (char *rest = (char *)argument, *path; (path = strsep(&rest, ","));) {
		void *library = dlopen(path, RTLD_NOW);
		void (*call)(void (*)(void)) = dlsym(library, "library_call");

		call(mark);
		dlclose(library);
	}
}
#endif

/* To a probe, such a page is like one that was swapped out. */
FRAME void hide_callers(char *page)
{
	mprotect(page, getpagesize(), PROT_NONE);
	mark();
	mprotect(page, getpagesize(), PROT_READ | PROT_WRITE);
	KEEP(0);
}

FRAME void make_room(char *page)
{
	KEEP(alloca(2 * getpagesize()));
	hide_callers(page);
	KEEP(0);
}

FRAME void unreadable(void)
{
	char *here = __builtin_frame_address(0);

	make_room(here - (size_t)here % getpagesize());
	KEEP(0);
}

/* Passes addresses to the tracer: code, data, .bss, the heap. */
FRAME void addresses(void)
{
	void *heap = malloc(1 << 20);
	void *all[] = { (char *)plain + 1, &initialized_variable, &large_variable[1 << 19], heap };

	for (size_t i = 0; i < sizeof(all) / sizeof(*all); i++)
		KEEP(write(-1, all[i], 0));
	free(heap);
}

#ifdef __x86_64__
#define SP "%rsp"
#elif defined(__i386__)
#define SP "%esp"
#endif

#ifdef SP
/* Takes a signal after each instruction of a first call, through the PLT and ld.so. */
FRAME void stepped(void)
{
	sigaction(SIGTRAP, &(struct sigaction){ .sa_handler = handler }, NULL);
	KEEP(alloca(strlen(argument) +
		    1)); /* a frame pointer, since the pushes below have no CFI */
	__asm__ volatile("pushf; orw $0x100, (" SP "); popf");
	KEEP(strverscmp(argument, "1"));
	KEEP(strverscmp(argument, "2"));
	__asm__ volatile("pushf; andw $~0x100, (" SP "); popf");
}
#endif

#ifdef __x86_64__
FRAME void jit(void)
{
	/* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
	static const char code[] = "\x55\x48\x89\xe5\xff\xd7\x5d\xc3";
	void *page = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[32];

	memcpy(page, code, sizeof(code));
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = *argument ? fopen(path, "w") : NULL;

	if (map) {
		fprintf(map, "%lx 100 an older function\n%lx 8 %s\n", (long)page, (long)page,
			argument);
		fclose(map);
	}
	((void (*)(void (*)(void)))page)(mark);
	KEEP(0);
}
#endif

#define WAY(function, is_extra)               \
	{                                     \
#function, function, is_extra \
	}
static const struct {
	const char *name;
	void (*take)(void);
	int is_extra;
} ways[] = {
	WAY(plain, 0),     WAY(thread, 0),    WAY(signal_frame, 0), WAY(other_stack, 0),
	WAY(realigned, 0), WAY(no_return, 0), WAY(callback, 0),     WAY(vdso, 0),
	WAY(deep, 1),      WAY(children, 1),  WAY(unreadable, 1),   WAY(addresses, 1),
#ifndef STATIC
	WAY(libraries, 1),
#endif
#ifdef SP
	WAY(stepped, 1),
#endif
#ifdef __x86_64__
	WAY(jit, 1),
#endif
};

int main(int count, char **words)
{
	if (count > 2)
		argument = words[2];
	for (size_t i = 0; i < sizeof(ways) / sizeof(*ways); i++) {
		if (count > 1 ? !strcmp(words[1], ways[i].name) : !ways[i].is_extra)
			ways[i].take();
	}
	return 0;
}
