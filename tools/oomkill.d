/*
 * Each process that is killed for lack of memory.
 */

#pragma D option quiet

BEGIN
/tool_has_heading/
{
	printf("%7s %-16s %10s %10s %-8s %7s %s\n",
	       "PID", "COMMAND", "RSS(KiB)", "LIMIT(KiB)", "SCOPE", "BY", "WHICH IS");
}

fbt:vmlinux:oom_kill_process:entry
/tool_traces_task[args->oc->chosen]/
{
	this->victim = args->oc->chosen;
	printf("%7d %-16s %10d %10d %-8s %7d %s\n", this->victim_pid = task_pid[this->victim],
	       this->victim_command = stringof(this->victim->comm),
	       this->resident = xlate <psinfo_t *> (this->victim)->pr_rssize,
	       this->limit = args->oc->totalpages * (__page_size / 1024),
	       this->scope = args->oc->memcg ? "cgroup" : "machine", pid, execname);
}
