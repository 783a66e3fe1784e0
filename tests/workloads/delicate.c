/*
 * Calls that a debugger could disturb. `delicate NAME` calls the function of that name, again and
 * again until standard input ends, and checks after each call that all is as it should be. It
 * prints "ready" first and "unharmed" last. `delicate NAME COUNT` makes that many calls instead.
 */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define STEPPED static __attribute__((noinline, used))
#define CHECK(truth) ((truth) ? (void)0 : (void)(puts("harmed: " #truth), exit(1)))

static volatile sig_atomic_t handled[NSIG], sink;

static void handle(int number)
{
	handled[number]++;
}

static void mask_one(int how, int number)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, number);
	sigprocmask(how, &set, NULL);
}

static bool is_blocked(int number)
{
	sigset_t set;

	return !sigprocmask(SIG_BLOCK, NULL, &set) && sigismember(&set, number);
}

static bool trap_goes_to(void (*handler)(int))
{
	struct sigaction action;

	return !sigaction(SIGTRAP, NULL, &action) && action.sa_handler == handler;
}

STEPPED void busy(void)
{
	for (int i = 0; i < 20; i++)
		sink = i;
}

STEPPED void blocks_all(void)
{
	sigset_t all, old;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &old);
	CHECK(is_blocked(SIGTRAP));
	sigprocmask(SIG_SETMASK, &old, NULL);
	CHECK(!is_blocked(SIGTRAP) && trap_goes_to(handle));
}

STEPPED void while_pending(void)
{
	CHECK(is_blocked(SIGTRAP) && trap_goes_to(handle));
}

static void keep_trap_pending(void)
{
	int before = handled[SIGTRAP];

	mask_one(SIG_BLOCK, SIGTRAP);
	raise(SIGTRAP);
	while_pending();
	CHECK(is_blocked(SIGTRAP) && handled[SIGTRAP] == before);
	mask_one(SIG_UNBLOCK, SIGTRAP);
	CHECK(handled[SIGTRAP] == before + 1);
}

STEPPED void while_ignored(void)
{
	CHECK(trap_goes_to(SIG_IGN));
	raise(SIGTRAP);
}

static void ignore_trap(void)
{
	signal(SIGTRAP, SIG_IGN);
	while_ignored();
	CHECK(trap_goes_to(SIG_IGN));
	signal(SIGTRAP, handle);
}

/* The signal comes during a sleep whose mask is not the thread's own. */
STEPPED void suspends(void)
{
	int before = handled[SIGALRM];
	sigset_t none;

	mask_one(SIG_BLOCK, SIGTRAP);
	mask_one(SIG_BLOCK, SIGALRM);
	sigemptyset(&none);
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 20000 }, NULL);
	CHECK(sigsuspend(&none) == -1 && errno == EINTR && handled[SIGALRM] == before + 1);
	CHECK(is_blocked(SIGTRAP) && is_blocked(SIGALRM) && trap_goes_to(handle));
}

STEPPED void forks(void)
{
	int status;

	mask_one(SIG_BLOCK, SIGTRAP);

	pid_t child = fork();

	if (!child) {
		busy();
		_exit(is_blocked(SIGTRAP) && trap_goes_to(handle) ? 0 : 1);
	}
	CHECK(waitpid(child, &status, 0) == child && !status);
}

#if defined(__x86_64__) || defined(__i386__)
STEPPED void saves_flags(void)
{
	unsigned long flags;

	__asm__ volatile("pushf; pop %0; push %0; popf; nop; nop" : "=r"(flags));
	CHECK(!(flags & 0x100) && !handled[SIGTRAP]);
}

/* Each of the last four instructions traps, and so does the int3. */
STEPPED void steps_itself(void)
{
	int before = handled[SIGTRAP];
	unsigned long flags;

	__asm__ volatile("int3; pushf; pop %0; or $0x100, %0; push %0; popf;"
			 "nop; xor $0x100, %0; push %0; popf"
			 : "=r"(flags));
	CHECK(handled[SIGTRAP] == before + 5);
}
#endif

/* A stop would end this sleep with EINTR, and so would a signal that is ignored. */
static void *sleep_in_epoll(void *unused)
{
	struct epoll_event event;
	int epoll = epoll_create1(0);

	mask_one(SIG_BLOCK, SIGTRAP);
	mask_one(SIG_BLOCK, SIGALRM);
	puts("ready");
	fflush(stdout);
	CHECK(epoll_wait(epoll, &event, 1, -1) >= 0);
	return unused;
}

static const struct {
	const char *name;
	void (*call)(void);
} calls[] = {
	{ "busy", busy },
	{ "blocks_all", blocks_all },
	{ "while_pending", keep_trap_pending },
	{ "while_ignored", ignore_trap },
	{ "suspends", suspends },
	{ "forks", forks },
#if defined(__x86_64__) || defined(__i386__)
	{ "saves_flags", saves_flags },
	{ "steps_itself", steps_itself },
#endif
};

int main(int argc, char **argv)
{
	long count = argc > 2 ? strtol(argv[2], NULL, 10) : -1;
	void (*call)(void) = NULL;
	pthread_t sleeper;

	for (size_t i = 0; argc > 1 && i < sizeof(calls) / sizeof(*calls); i++)
		call = strcmp(argv[1], calls[i].name) ? call : calls[i].call;
	if (!call)
		return 2;
	signal(SIGTRAP, handle);
	signal(SIGALRM, handle);
	pthread_create(&sleeper, NULL, sleep_in_epoll, NULL);
	while (count < 0 ? poll(&(struct pollfd){ .events = POLLIN }, 1, 5) <= 0 : count--)
		call();
	CHECK(trap_goes_to(handle));
	return puts("unharmed") < 0;
}
