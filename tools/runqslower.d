/*
 * Threads that waited long for a CPU.
 *
 * $1: the least wait to show, in microseconds (default 10000).
 */

#pragma D option quiet
#pragma D option defaultargs

inline uint64_t threshold = ($$1 == "" ? 10000 : $1) * 1000;

uint64_t queued[uintptr_t], switches[uintptr_t];

BEGIN
/tool_keeps_heading/
{
	printf("%-20s %-16s %7s %7s %10s\n", "TIME", "COMMAND", "PID", "TID", "WAIT(us)");
}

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
	this->wait = timestamp - queued[arg0];
	queued[arg0] = switches[arg0] = 0;
	if (this->wait >= threshold)
		printf("%-20Y %-16s %7d %7d %10d\n", walltimestamp, args[1]->pr_fname,
		       args[1]->pr_pid, args[0]->pr_lwpid, this->microseconds = this->wait / 1000);
}
