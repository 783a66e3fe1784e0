/* A child stays in the target's family even if its parent dies and init adopts it. */
int family[pid_t];
inline int wanted = progenyof($target) || family[pid];

rawtp:::sched_process_fork /wanted/ { family[((struct task_struct *)arg1)->tgid] = 1; }
rawtp:::sched_process_free { family[((struct task_struct *)arg0)->pid] = 0; }
