/* dowse profile --off-cpu. Start times are subtracted from end times, so an open wait counts. */
rawtp:::sched_switch
/pid && !curthread->exit_state && wanted/
{
	name[tid] = execname; kernel[tid] = stack(); user[tid] = ustack();
	waits[tid] = 1;
	@weight[name[tid], kernel[tid], user[tid]] = sum(-timestamp);
	@open[name[tid], kernel[tid], user[tid]] = sum(1);
}

rawtp:::sched_switch
/waits[this->next = ((struct task_struct *)arg2)->pid]/
{
	@weight[name[this->next], kernel[this->next], user[this->next]] = sum(timestamp);
	@open[name[this->next], kernel[this->next], user[this->next]] = sum(-1);
	name[this->next] = NULL; kernel[this->next] = 0; user[this->next] = 0;
	waits[this->next] = 0;
}
