/*
 * A histogram of how long threads wait for a CPU.
 */

#pragma D option quiet

uint64_t queued[uintptr_t];

sched:::enqueue
/(!$target || progenyof($target, arg0)) && !queued[arg0]/
{
	queued[arg0] = timestamp;
}

/* Its arguments tell of the next thread. A dequeue may be only a move to another CPU's queue. */
sched:::off-cpu
/queued[arg0]/
{
	@wait_microseconds = quantize((timestamp - queued[arg0]) / 1000);
	queued[arg0] = 0;
}

END
{
	printa("microseconds%@d\n", @wait_microseconds);
}
