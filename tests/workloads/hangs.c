/*
 * Hangs in the way that its argument names, and writes "ready" as it does. Each thread is named for
 * the function that it runs.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static pthread_mutex_t accounts, ledger, idle_lock;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t both_hold;
static volatile long progress;

static NOINLINE void take_both(pthread_mutex_t *first, pthread_mutex_t *second)
{
	pthread_mutex_lock(first);
	pthread_barrier_wait(&both_hold);
	pthread_mutex_lock(second);
	abort();
}

static void *deposit(void *unused)
{
	take_both(&accounts, &ledger);
	return unused;
}

static void *audit(void *unused)
{
	take_both(&ledger, &accounts);
	return unused;
}

static void *leave_locked(void *unused)
{
	pthread_mutex_lock(&ledger);
	return unused;
}

static void *idle(void *unused)
{
	pthread_mutex_lock(&idle_lock);
	while (!progress)
		pthread_cond_wait(&never, &idle_lock);
	return unused;
}

static void *spin(void *unused)
{
	while (progress >= 0)
		progress++;
	return unused;
}

static void *remap(void *unused)
{
	for (size_t size = 32 << 20; progress >= 0;)
		munmap(mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1,
			    0),
		       size);
	return unused;
}

/* Stopping the thread, however briefly, would end this call with EINTR. */
static void *poll_once(void *unused)
{
	struct epoll_event event;

	epoll_wait(epoll_create1(0), &event, 1, -1);
	perror("epoll_wait");
	exit(1);
	return unused;
}

static void *write_page(void *page)
{
	*(volatile char *)page = 1;
	return NULL;
}

static pthread_t start(void *(*function)(void *), const char *name, void *argument)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, function, argument))
		abort();
	pthread_setname_np(thread, name);
	return thread;
}

#define START(function) start(function, #function, NULL)

static void make_mutexes(const char *kind)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	if (!strcmp(kind, "recursive"))
		pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
	if (!strcmp(kind, "robust"))
		pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&accounts, &attributes);
	if (!strcmp(kind, "inherit"))
		pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(&ledger, &attributes);
}

static void say_ready(void)
{
	puts("ready");
	fflush(stdout);
}

/* Each step follows a line. On a frozen file system the write waits, and munmap() waits for it. */
static void lock_mappings(const char *path)
{
	void *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, open(path, O_RDWR), 0);

	say_ready();
	getchar();
	start(write_page, "write_page", page);
	getchar();
	munmap(page, 1);
}

/* The parent sleeps uninterruptibly until the child's input ends. */
static NOINLINE void await_child(void)
{
	char byte;

	/* NOLINTNEXTLINE(*vfork,*Vfork) */
	if (!vfork())
		_exit((int)read(0, &byte, 1)); /* NOLINT(*vfork,*Vfork) */
}

int main(int argc, char **argv)
{
	const char *way = argc > 1 ? argv[1] : "", *detail = argc > 2 ? argv[2] : "";

	make_mutexes(detail);
	pthread_barrier_init(&both_hold, NULL, 2);
	if (!strcmp(way, "deadlock")) {
		START(deposit);
		START(audit);
		for (int i = 0; i < 3; i++)
			strcmp(detail, "remapping") ? START(idle) : START(remap);
	} else if (!strcmp(way, "spin")) {
		START(spin);
		START(poll_once);
	} else if (!strcmp(way, "orphan")) {
		pthread_join(START(leave_locked), NULL);
	} else if (!strcmp(way, "mapped")) {
		lock_mappings(detail);
	}
	say_ready();
	if (!strcmp(way, "vfork"))
		await_child();
	if (!strcmp(way, "orphan") || (!strcmp(way, "twice") && !pthread_mutex_lock(&ledger)))
		pthread_mutex_lock(&ledger);
	if (!strcmp(detail, "leaderless"))
		pthread_exit(NULL);
	return (int)read(0, &(char){ 0 }, 1);
}
