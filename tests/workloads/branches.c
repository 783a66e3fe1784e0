/* Runs each x86 conditional branch under every setting of the flags; prints 1 if taken. */
#include <stdio.h>

#ifdef __x86_64__
#define TRY(branch)                                                                       \
	__asm__ volatile("lea -128(%%rsp), %%rsp; push %2; popf; lea 128(%%rsp), %%rsp\n" \
			 "mov $1, %0; " branch " 1f; mov $0, %0; 1:"                      \
			 : "=&r"(results[count++]), "+c"((long){ counter })               \
			 : "r"(flags)                                                     \
			 : "cc")

static __attribute__((noinline, used)) int try_all(long flags, long counter, int *results)
{
	int count = 0;

	TRY("jo");
	TRY("jno");
	TRY("jb");
	TRY("jae");
	TRY("je");
	TRY("jne");
	TRY("jbe");
	TRY("ja");
	TRY("js");
	TRY("jns");
	TRY("jp");
	TRY("jnp");
	TRY("jl");
	TRY("jge");
	TRY("jle");
	TRY("jg");
	TRY("jrcxz");
	TRY("jecxz");
	TRY("loop");
	TRY("loope");
	TRY("loopne");
	return count;
}

int main(void)
{
	static const int bits[] = { 0, 2, 6, 7, 11 };
	static const long counters[] = { 0, 1, 2, 1L << 32, -1 };
	int results[32];

	for (int setting = 0; setting < 32; setting++) {
		long flags = 0;

		for (int i = 0; i < 5; i++)
			flags |= (setting >> i & 1) << bits[i];
		for (int i = 0, count = try_all(flags, counters[setting % 5], results); i < count;
		     i++)
			printf("%d\n", results[i]);
	}
}
#else
int main(void)
{
}
#endif
