/* A child stays in the target's family even if its parent dies and init adopts it. */
int family[pid_t];
inline int wanted = progenyof($target) || family[pid];

rawtp:::sched_process_fork /wanted/ { family[task_pid[(struct task_struct *)arg1]] = 1; }

/* Later clauses of this probe can still tell that the process was among them. */
rawtp:::sched_process_exit
/!curthread->signal->live.counter/
{
	this->was_in_family = family[pid];
	family[pid] = 0;
}
