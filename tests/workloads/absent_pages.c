/*
 * absent_pages CASE: makes system calls whose arguments lie in pages that it has never touched.
 * A page with text is a new mapping of a file that is in the page cache.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	THREADS = 4,
	ROUNDS = 250,
	NEIGHBOUR_ROUNDS = 50000,
};

static size_t page;

/* Three pages, with the text at `offset`. Only a fault of the call's own maps a `written` one. */
static char *absent(const char *text, size_t offset, bool written)
{
	int fd = memfd_create("text", 0);

	if (ftruncate(fd, 3 * page) || pwrite(fd, text, strlen(text), offset) < 0)
		exit(2);

	char *pages = mmap(NULL, 3 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);

	close(fd);
	if (written)
		pages[2 * page] = 1;
	return pages + offset;
}

static char *untouched_page(void)
{
	return mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void change_to(const char *path)
{
	syscall(SYS_chdir, path);
}

static void *change_often(void *unused)
{
	for (int i = 0; i < ROUNDS; i++) {
		char *path = absent(i % 2 ? "/odd" : "/even", 0, i % 2);

		change_to(path);
		munmap(path, 3 * page);
	}
	return unused;
}

static void paths(void)
{
	char *straddling = absent("/over/the/edge", page - 5, true);

	change_to(absent("/cached", 0, false));
	change_to(absent("/written", 0, true));
	straddling[-1] = 1;
	change_to(straddling);
}

static void threads(void)
{
	pthread_t started[THREADS];

	for (int i = 0; i < THREADS; i++)
		pthread_create(&started[i], NULL, change_often, NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_join(started[i], NULL);
}

static void *map_and_unmap(void *is_done)
{
	while (!*(volatile bool *)is_done)
		munmap(untouched_page(), page);
	return NULL;
}

/* The other thread's pages merge with this one's into one mapping, and are split off again. */
static void neighbours(void)
{
	bool is_done = false;
	pthread_t other;

	pthread_create(&other, NULL, map_and_unmap, &is_done);
	for (int i = 0; i < NEIGHBOUR_ROUNDS; i++) {
		char *path = untouched_page();

		change_to(path);
		munmap(path, page);
	}
	*(volatile bool *)&is_done = true;
	pthread_join(other, NULL);
}

static void execute(void)
{
	char *arguments[] = { absent("one", 0, true), absent("two", 0, true), NULL };

	execv(absent("/bin/true", 0, true), arguments);
}

static void overwrite(void)
{
	syscall(SYS_getcwd, absent("before", 0, true), 1000);
}

/* The kernel turns these calls away without reading the buffer. */
static void unread(void)
{
	syscall(SYS_write, -1, absent("cached", 0, false), 6);
	syscall(SYS_write, -1, absent("written", 0, true), 7);
	syscall(SYS_write, -1, mmap(NULL, page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
	syscall(SYS_write, -1, page, 1);
	syscall(SYS_exit_group, 0, absent("last", 0, true));
}

static void wait_forever(void)
{
	int ends[2];

	if (!pipe(ends))
		syscall(SYS_read, ends[0], absent("never", 0, true), 77);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = { { "paths", paths },          { "threads", threads }, { "execute", execute },
		      { "overwrite", overwrite },  { "unread", unread },   { "wait", wait_forever },
		      { "neighbours", neighbours } };

	page = getpagesize();
	for (size_t i = 0; argc == 2 && i < sizeof(cases) / sizeof(*cases); i++) {
		if (!strcmp(argv[1], cases[i].name)) {
			cases[i].run();
			return 0;
		}
	}
	return 2;
}
