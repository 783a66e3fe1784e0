/* calls COUNT [THREADS]: calls getppid COUNT times in all, spread evenly over THREADS threads. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	MAX_THREADS = 64
};

static void *call(void *count)
{
	for (long i = 0; i < *(const long *)count; i++)
		getppid();
	return NULL;
}

int main(int argc, char **argv)
{
	long threads = argc > 2 ? atol(argv[2]) : 1;
	pthread_t others[MAX_THREADS];

	if (argc < 2 || threads < 1 || threads > MAX_THREADS || atol(argv[1]) % threads)
		return 2;

	long share = atol(argv[1]) / threads;

	for (long i = 1; i < threads; i++) {
		if (pthread_create(&others[i], NULL, call, &share))
			return 1;
	}
	call(&share);
	for (long i = 1; i < threads; i++)
		pthread_join(others[i], NULL);
	return 0;
}
