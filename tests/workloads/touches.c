/*
 * touches COUNT: between two calls of getppid, touches COUNT new pages. Then each of two threads
 * writes `watched` COUNT times and reads it once, and writes its neighbour as often as it touches
 * `watched`.
 */
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

volatile int watched, neighbour;

static __attribute__((noinline)) void *scribble(void *count)
{
	for (int i = 0; i < *(const long *)count; i++) {
		watched = i;
		neighbour = i;
	}
	neighbour = watched;
	return NULL;
}

int main(int argc, char **argv)
{
	long count = argc > 1 ? atol(argv[1]) : 1;
	long page = sysconf(_SC_PAGESIZE);
	volatile char *pages = mmap(NULL, count * page, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	pthread_t thread;

	madvise((void *)pages, count * page, MADV_NOHUGEPAGE);
	getppid();
	for (long i = 0; i < count; i++)
		pages[i * page] = 1;
	getppid();
	scribble(&count);
	return pthread_create(&thread, NULL, scribble, &count) || pthread_join(thread, NULL);
}
