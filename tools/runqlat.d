/*
 * A histogram of how long threads wait for a CPU.
 */

#pragma D option quiet

uint64_t queued[uintptr_t], switches[uintptr_t];

/* The kernel may skip an event. A thread that has run since it was queued has a stale wait. */
sched:::enqueue, sched:::off-cpu
/anyscope && queued[arg0] && switches[arg0] != __context_switches[(struct task_struct *)arg0]/
{
	queued[arg0] = switches[arg0] = 0;
	__drop_wait();
}

sched:::enqueue
/tool_traces_task[(struct task_struct *)arg0] && !queued[arg0]/
{
	queued[arg0] = timestamp;
	switches[arg0] = __context_switches[(struct task_struct *)arg0];
}

/* Its arguments tell of the next thread. A dequeue may be only a move to another CPU's queue. */
sched:::off-cpu
/anyscope && queued[arg0]/
{
	@wait_microseconds = quantize((timestamp - queued[arg0]) / 1000);
	queued[arg0] = switches[arg0] = 0;
}

END
{
	printa("microseconds%@d\n", @wait_microseconds);
}
