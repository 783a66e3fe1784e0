/* One stack with an inlined function, and a call whose return address lies past its function. */
#include <unistd.h>

void entry(void);

static inline __attribute__((always_inline)) void inlined(void)
{
	getppid(); /* in inlined */
}

static __attribute__((noinline, noreturn)) void leaf(void)
{
	inlined(); /* in leaf */
	_exit(0);
}

static __attribute__((noinline)) void middle(void)
{
	leaf(); /* in middle */
}

void entry(void)
{
	middle(); /* in entry */
}
