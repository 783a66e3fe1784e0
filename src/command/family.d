/* A child stays in the target's family even if its parent dies and init adopts it. */
int family[pid_t];
inline int wanted = progenyof($target) || family[pid];

rawtp:::sched_process_fork /wanted/ { family[task_pid[(struct task_struct *)arg1]] = 1; }

/* For later clauses of this probe, `wanted` may no longer hold. */
rawtp:::sched_process_exit
{
	this->was_wanted = wanted;
	if (!curthread->signal->live.counter)
		family[pid] = 0;
}
