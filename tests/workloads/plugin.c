/* A library in two versions, whose code and semaphore lie at different offsets. */
#define _SDT_HAS_SEMAPHORES 1 /* NOLINT(bugprone-reserved-identifier) */
#include <sys/sdt.h>

#if VERSION == 2
/* This lies where the first version has its semaphore. */
__attribute__((section(".probes"))) volatile unsigned short bystander[2048] = { 0 };
#endif

__attribute__((section(".probes"))) volatile unsigned short plugin_called_semaphore;

long work(long number);
void early(void);

long work(long number)
{
#if VERSION == 2
	volatile long wide = 0x1111111111111111;

	number += wide - 0x1111111111111111;
	for (int i = 0; i < 2048; i++)
		number += bystander[i];
#endif
	if (plugin_called_semaphore)
		STAP_PROBE1(plugin, called, VERSION);
	return number + VERSION;
}

__attribute__((noinline)) void early(void)
{
	__asm__ volatile("");
}

__attribute__((constructor)) static void start(void)
{
	early();
}
