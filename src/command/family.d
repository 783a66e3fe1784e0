/* A child stays in the target's family even if its parent dies and init adopts it. */
int family[pid_t];
inline int wanted = progenyof($target) || family[pid];

rawtp:::sched_process_fork /wanted/ { family[task_pid[(struct task_struct *)arg1]] = 1; }
rawtp:::sched_process_exit /!curthread->signal->live.counter/ { family[pid] = 0; }
