/* The first switch of each thread that is older than the profile: a time if it woke, or else 0. */
int has_switched[struct task_struct *];

BEGIN { first_moment = timestamp; }

rawtp:::sched_switch
/pid && curthread->start_time < first_moment && !has_switched[curthread] && wanted/
{
	has_switched[curthread] = 1;
	if (has_switched[curthread])
		@first_switch[curthread, __context_switches[curthread], execname] = sum(0);
}

rawtp:::sched_switch
/args[2]->pid && args[2]->start_time < first_moment && !has_switched[args[2]] && wanted_task[args[2]]/
{
	has_switched[args[2]] = 1;
	if (has_switched[args[2]])
		@first_switch[args[2], __context_switches[args[2]], stringof(args[2]->comm)] = sum(timestamp);
}
