/* dowse why --repeat: each further run of the command joins the first one's family. */
rawtp:::sched_process_exec
/ppid == $pid && !wanted/
{
	family[pid] = 1;
	run++;
}
