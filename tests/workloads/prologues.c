/*
 * prologues FUNCTION COUNT: calls a function that begins in a certain way, checks each result, and
 * prints the nanoseconds of a call in the fastest tenth. On x86-64 only.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sdt.h>
#include <time.h>

#ifdef __x86_64__
#define FUNCTION(name, code)                                                                     \
	long name(long, const long *);                                                           \
	__asm__(".text; .balign 256, 0xcc; .globl " #name "; .type " #name ", @function\n" #name \
		": " code "\n.size " #name ", . - " #name "\n.balign 256, 0xcc")

/* Each gives its first argument, plus the 1 that its second points to. */
#define SUM "mov (%rsi), %rax; add %rdi, %rax; "

FUNCTION(pushes, "push %rbx; " SUM "pop %rbx; ret");
FUNCTION(subtracts, "sub $24, %rsp; " SUM "add $24, %rsp; ret");
FUNCTION(lands, "endbr64; push %rbx; " SUM "pop %rbx; ret");
FUNCTION(compares, "cmp $5, %rdi; push %rbx; mov $0, %ebx; setl %bl; cmp $5, %rdi; setge %al; "
		   "add %bl, %al; movzbl %al, %eax; add %rdi, %rax; pop %rbx; ret");
FUNCTION(tests, "test $1, %dil; mov %rdi, %rax; jne 1f; inc %rax; ret; 1: add (%rsi), %rax; ret");
FUNCTION(tests_later,
	 "mov %rdi, %rax; test $1, %dil; jne 1f; inc %rax; ret; 1: add (%rsi), %rax; ret");
FUNCTION(tests_and_leaves, "test $1, %dil; {disp32} jne pushes; " SUM "ret");
FUNCTION(carries, "add $-1, %rsi; mov %rdi, %rax; adc $0, %rax; ret");
FUNCTION(adds_carry, "mov %rdi, %rax; adc $0, %rax; ret");
FUNCTION(passes_carry, "add $-1, %rsi; call adds_carry; ret");
FUNCTION(does_nothing, "ret");
FUNCTION(keeps_carry, "add $-1, %rsi; call does_nothing; mov %rdi, %rax; adc $0, %rax; ret");
FUNCTION(zeroes, "xor %eax, %eax; add (%rsi), %rax; add %rdi, %rax; ret");
FUNCTION(calls, "sub $8, %rsp; call pushes; pop %rdx; ret");
FUNCTION(loads_global, "mov stdout@GOTPCREL(%rip), %r11; push %rbx; " SUM "pop %rbx; ret");
FUNCTION(loads_argument, "mov (%rsi), %rax; push %rbx; add %rdi, %rax; pop %rbx; ret");
FUNCTION(changes_argument, "inc %rdi; push %rbx; mov %rdi, %rax; pop %rbx; ret");
FUNCTION(is_entered, "endbr64; .Linside: push %rbx; " SUM "pop %rbx; ret");

/* Each of these enters the function before it past its first instruction. */
FUNCTION(enters, "jmp .Linside");
FUNCTION(is_taken, "endbr64; .Ltaken: push %rbx; " SUM "pop %rbx; ret");
FUNCTION(takes, "lea .Ltaken(%rip), %rax; jmp *%rax");
FUNCTION(is_pointed_at, "endbr64; .Lpointed: push %rbx; " SUM "pop %rbx; ret");
FUNCTION(points, "jmp *1f(%rip); .data; .balign 8; 1: .quad .Lpointed; .text");
FUNCTION(is_a_case, "endbr64; .Lcase: push %rbx; " SUM "pop %rbx; ret");
FUNCTION(switches, "lea 1f(%rip), %rdx; movslq 4(%rdx), %rax; add %rdx, %rax; jmp *%rax; "
		   ".section .rodata; .balign 4; 1: .long is_a_case - 1b, .Lcase - 1b; .text");

static __attribute__((noinline)) long marks(long number, const long *one)
{
	DTRACE_PROBE1(prologues, mark, number);
	return number + *one;
}

#define ROW(name)           \
	{                   \
#name, name \
	}

static const struct {
	const char *name;
	long (*call)(long, const long *);
} functions[] = { ROW(pushes),
		  ROW(subtracts),
		  ROW(lands),
		  ROW(compares),
		  ROW(tests),
		  ROW(tests_later),
		  ROW(tests_and_leaves),
		  ROW(carries),
		  ROW(loads_global),
		  ROW(loads_argument),
		  ROW(changes_argument),
		  ROW(is_entered),
		  ROW(enters),
		  ROW(marks),
		  ROW(passes_carry),
		  ROW(keeps_carry),
		  ROW(calls),
		  ROW(zeroes),
		  ROW(takes),
		  ROW(points),
		  ROW(switches) };

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static int time_calls(long (*call)(long, const long *), long count)
{
	const long one = 1;
	double best = 1e99;

	for (long number = 0; number < count;) {
		double began = now();

		for (long end = number + count / 10; number < end; number++) {
			if (call(number, &one) != number + 1)
				return fprintf(stderr, "a wrong result for %ld\n", number) > 0;
		}

		double each = (now() - began) * 10 / (double)count;

		best = each < best ? each : best;
	}
	return printf("each %.1f\n", best) < 0;
}

int main(int argc, char **argv)
{
	for (size_t i = 0; argc == 3 && i < sizeof(functions) / sizeof(*functions); i++) {
		if (!strcmp(argv[1], functions[i].name) && atol(argv[2]) >= 10)
			return time_calls(functions[i].call, atol(argv[2]));
	}
	return 2;
}
#else
int main(void)
{
	return 2;
}
#endif
