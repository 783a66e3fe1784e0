/* Spends three times as much CPU time in heavy() as in light(), whatever else the machine does. */
#include <stdlib.h>
#include <time.h>

static __attribute__((noinline)) void spin(long milliseconds)
{
	for (clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000); clock() < end;) {
		for (volatile int i = 0; i < 200000; i++)
			continue;
	}
}

static __attribute__((noinline)) void heavy(long milliseconds)
{
	spin(3 * milliseconds);
	__asm__ volatile("");
}

static __attribute__((noinline)) void light(long milliseconds)
{
	spin(milliseconds);
	__asm__ volatile("");
}

int main(int count, char **words)
{
	long milliseconds = count > 1 ? strtol(words[1], NULL, 10) : 100;

	heavy(milliseconds);
	light(milliseconds);
	return 0;
}
