/*
 * A histogram of how long threads wait for a CPU.
 */

#pragma D option quiet

uint64_t queued[uintptr_t];

sched:::enqueue
/(!$target || args[1]->pr_pid == $target) && !queued[arg0]/
{
	queued[arg0] = timestamp;
}

sched:::dequeue
/queued[arg0]/
{
	@["microseconds"] = quantize((timestamp - queued[arg0]) / 1000);
	queued[arg0] = 0;
}
