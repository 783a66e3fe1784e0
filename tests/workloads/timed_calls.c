/*
 * timed_calls BATCHES SIZE FILE: calls getppid in batches, pinned to the last CPU, and writes the
 * fastest batch's nanoseconds per call to FILE.
 */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static int pin_to_last_cpu(void)
{
	cpu_set_t cpus;

	if (sched_getaffinity(0, sizeof(cpus), &cpus))
		return -1;
	for (int cpu = 0; CPU_COUNT(&cpus) > 1; cpu++)
		CPU_CLR(cpu, &cpus);
	return sched_setaffinity(0, sizeof(cpus), &cpus);
}

int main(int argc, char **argv)
{
	if (argc != 4 || pin_to_last_cpu())
		return 2;

	long size = atol(argv[2]);
	double best = 0;

	for (long batch = atol(argv[1]); batch > 0; batch--) {
		double began = now();

		for (long i = 0; i < size; i++)
			getppid();

		double each = (now() - began) / (double)size;

		if (best == 0 || each < best)
			best = each;
	}

	FILE *file = fopen(argv[3], "w");

	return !file || fprintf(file, "%.2f\n", best) < 0 || fclose(file);
}
