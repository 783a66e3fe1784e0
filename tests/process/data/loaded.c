/* A program without libraries. work() calls code that is in no file, so mappings are read again. */
#include <sys/mman.h>
#include <sys/syscall.h>

static long call(long number, long first, long second, long third, long fourth)
{
	register long r10 __asm__("r10") = fourth, r8 __asm__("r8") = -1, r9 __asm__("r9") = 0;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(first), "S"(second), "d"(third), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
}

__attribute__((noinline)) int work(void (*generated)(void))
{
	generated();
	return 1;
}

void _start(void) /* NOLINT(bugprone-reserved-identifier) */
{
	unsigned char *code = (unsigned char *)call(
		SYS_mmap, 0, 1, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS);

	*code = 0xc3; /* ret */
	for (;;) {
		work((void (*)(void))code);
		call(SYS_poll, 0, 0, 20, 0);
	}
}
