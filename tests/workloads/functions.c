/* Functions and static probes for the pid and USDT providers to find. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define _SDT_HAS_SEMAPHORES 1 /* NOLINT(bugprone-reserved-identifier) */
#include <sys/sdt.h>

#ifdef __clang__
#define WHOLE __attribute__((noinline, weak))
#else
#define WHOLE __attribute__((noipa))
#endif

__attribute__((section(".probes"))) volatile unsigned short shop_order__placed_semaphore;

long add_eight(long a, long b, long c, long d, long e, long f, long g, long h);
int sign(int number);
int hand_over(int number);

WHOLE long add_eight(long a, long b, long c, long d, long e, long f, long g, long h)
{
	return a + b + c + d + e + f + g + h;
}

WHOLE int sign(int number)
{
	if (number < 0)
		return printf("%s", "") - 1;
	return number > 0;
}

WHOLE int hand_over(int number)
{
	return sign(number);
}

static void *order(void *item)
{
	if (shop_order__placed_semaphore)
		STAP_PROBE2(shop, order__placed, (int)strlen(item), item);
	return NULL;
}

/* Calls each library that is named after everything else. */
int main(int count, char **words)
{
	pthread_t thread;

	add_eight(1, 2, 3, 4, 5, 6, 7, 8);
	for (int i = -1; i <= 1; i++)
		sign(5 * i);
	hand_over(7);
	order("tea");
	pthread_create(&thread, NULL, order, "coffee");
	pthread_join(thread, NULL);
	STAP_PROBE2(shop, order__placed, -1, "closing");
	for (int i = 1; i < count; i++)
		((void (*)(void))dlsym(dlopen(words[i], RTLD_NOW), "library_call"))();
	return 0;
}
