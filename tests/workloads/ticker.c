/*
 * ticker COUNT [FIFO]: after a line from the FIFO, fires ticker:::tick and calls getppid() COUNT
 * times, in a function whose name tests rewrite.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/sdt.h>
#include <unistd.h>

static __attribute__((noinline)) void tick_alpha(void)
{
	DTRACE_PROBE(ticker, tick);
	getppid();
	__asm__ volatile("");
}

int main(int count, char **words)
{
	char line;

	if (count < 2 || (count > 2 && read(open(words[2], O_RDONLY), &line, 1) != 1))
		return 1;
	for (long left = strtol(words[1], NULL, 10); left > 0; left--)
		tick_alpha();
	return 0;
}
