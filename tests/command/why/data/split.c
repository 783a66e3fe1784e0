/* As gcc splits a function: its first test is inlined into callers, and the rest is a .part. */
#include <errno.h>
#include <unistd.h>

static int rest(int value) __asm__("check.part.0");

static __attribute__((noinline, used)) int rest(int value)
{
	if (value == 7)
		return -EINVAL;
	return getppid() < 0;
}

static inline __attribute__((always_inline)) int check(int value)
{
	return value < 3 ? 0 : rest(value);
}

static int (*volatile pointer)(int) = check;

static __attribute__((noinline, used)) int direct(int value)
{
	return check(value) + 1;
}

int main(void)
{
	return direct(6) + direct(7) + pointer(6) + pointer(7) > 0;
}
