/* A dynamic linker that creates the file `asked` if it is run as ldd runs one. */
#include <elf.h>
#include <fcntl.h>
#include <sys/syscall.h>

static void call(long number, long first, long second, long third)
{
	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(first), "S"(second), "d"(third)
			 : "rcx", "r11", "memory");
}

__attribute__((used)) static long find_entry(long *stack)
{
	long *word = stack + stack[0] + 2;

	if (stack[0] > 1) {
		call(SYS_open, (long)"asked", O_WRONLY | O_CREAT, 0644);
		call(SYS_exit, 0, 0, 0);
	}
	while (*word++)
		continue;
	while (word[0] != AT_ENTRY)
		word += 2;
	return word[1];
}

__asm__(".globl _start\n_start: mov %rsp, %rdi\n call find_entry\n jmp *%rax");
