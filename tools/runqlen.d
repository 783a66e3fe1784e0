/*
 * A histogram of how many threads wait for a CPU, sampled 99 times a second.
 *
 * It watches the whole machine. A target only sets how long.
 */

#pragma D option quiet

/* The kernel counts the one that runs too. */
profile-99
{
	@waiting = lquantize(`runqueues.nr_running ? `runqueues.nr_running - 1 : 0, 0, 100);
}

END
{
	printa("threads waiting%@d\n", @waiting);
}
