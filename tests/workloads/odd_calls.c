/*
 * odd_calls: makes the system calls that a number alone would misname. It then naps for a fifth of
 * a second and spins for a twentieth, with a getppid before, between and after.
 */
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
	NO_SUCH_CALL = 5000,
	I386_GETUID32 = 199, /* fremovexattr in the 64-bit table */
	SPIN_NANOSECONDS = 50000000,
};

static long long cpu_time(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

int main(int argc, char **argv)
{
	(void)argv;
	syscall(NO_SUCH_CALL, 11, 22, 33, 44, 55, 66);
#ifdef __x86_64__
	for (long result = I386_GETUID32; argc > 1;
	     argc--) /* with an argument, also the 32-bit way in */
		__asm__ volatile("int $0x80" : "+a"(result) : : "r8", "r9", "r10", "r11");
#else
	(void)argc;
#endif
	getppid();
	usleep(200000);
	getppid();
	for (long long end = cpu_time() + SPIN_NANOSECONDS; cpu_time() < end;)
		continue;
	getppid();
	return 0;
}
