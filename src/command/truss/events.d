/* dowse truss: what it shows besides system calls. Dowse's own calls would have no end. */
inline int is_traced = pid != $pid && wanted;

self uint64_t began;

BEGIN { __record(clock_offset = walltimestamp - timestamp); }

tick-100ms { __record(tick = 1); }

/* The kernel ends a process by giving each thread SIGKILL, whatever the cause. */
rawtp:::signal_deliver
/arg0 != SIGKILL && is_traced/
{
	__record(thread = tid, process = pid, signal = (int)arg0, code = args[1]->si_code,
		 sender = args[1]->_sifields._kill._pid);
}

/* When another thread calls execve(), it takes the first one's place. */
rawtp:::sched_process_exit
/(this->was_in_family || wanted) && pid != $pid && !(tid == pid && curthread->signal->group_exec_task)/
{
	__record(thread = tid, process = pid, status = __exit_status[curthread]);
}
