/* At its start and at each SIGUSR1, prints whether its code is intact, and its USDT semaphore. */
#define _SDT_HAS_SEMAPHORES 1 /* NOLINT(bugprone-reserved-identifier): sys/sdt.h asks for it */

#include <signal.h>
#include <stdio.h>
#include <sys/sdt.h>

volatile unsigned short witness_seen_semaphore __attribute__((section(".probes")));

static __attribute__((noinline)) void probed(void)
{
	STAP_PROBE(witness, seen);
}

int main(void)
{
	const volatile unsigned char *code = (const unsigned char *)probed;
	unsigned char first = *code;
	sigset_t asked;
	int signal;

	sigemptyset(&asked);
	sigaddset(&asked, SIGUSR1);
	sigprocmask(SIG_BLOCK, &asked, NULL);
	do {
		probed();
		printf("%s %d\n", *code == first ? "intact" : "changed", witness_seen_semaphore);
		fflush(stdout);
	} while (!sigwait(&asked, &signal));
	return 1;
}
