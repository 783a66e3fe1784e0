/*
 * dowse profile --off-cpu. @weight has the waits that have ended. @open and @began sum up the
 * others, so that they can be counted up to the end.
 *
 * The kernel may skip a switch. A wait is stale if its thread is seen running, has left a CPU again,
 * or is freed. Its length is then unknown, so it is dropped.
 */
uint64_t began[struct task_struct *], switches[struct task_struct *];
uint64_t process[struct task_struct *], group[struct task_struct *];
int is_described[uint64_t];

/* Never fires: it gives the variables their types. */
BEGIN /0/ {
	name[curthread] = execname; kernel[curthread] = stack(); user[curthread] = jstack();
}

rawtp:::sched_switch, profile-10 { this->task = curthread; }
rawtp:::sched_process_free { this->task = (struct task_struct *)arg0; }

rawtp:::sched_switch, profile-10, rawtp:::sched_process_free
/began[this->task]/
{
	@open[name[this->task], kernel[this->task], user[this->task],
	    process[this->task], group[this->task]] = sum(-1);
	@began[name[this->task], kernel[this->task], user[this->task],
	    process[this->task], group[this->task]] = sum(-began[this->task]);
	name[this->task] = NULL; kernel[this->task] = 0; user[this->task] = 0;
	began[this->task] = switches[this->task] = process[this->task] = group[this->task] = 0;
	__drop_wait();
}

rawtp:::sched_switch
/pid && !curthread->exit_state && wanted/
{
	began[curthread] = timestamp;
	if (began[curthread]) {
		switches[curthread] = __context_switches[curthread];
		process[curthread] = pid; group[curthread] = this->cgroup = cgroup_key;
		name[curthread] = execname; kernel[curthread] = stack(); user[curthread] = jstack();
		if (!is_described[this->cgroup]) {
			is_described[this->cgroup] = 1;
			@cgroups[this->cgroup, cgrouppath, containerid, poduid] = count();
		}
		@open[name[curthread], kernel[curthread], user[curthread],
	    process[curthread], group[curthread]] = sum(1);
		@began[name[curthread], kernel[curthread], user[curthread],
	    process[curthread], group[curthread]] = sum(timestamp);
	}
}

rawtp:::sched_switch
/began[this->task = args[2]]/
{
	if (switches[this->task] == __context_switches[this->task])
		@weight[name[this->task], kernel[this->task], user[this->task],
	    process[this->task], group[this->task]] = sum(timestamp - began[this->task]);
	else
		__drop_wait();
	@open[name[this->task], kernel[this->task], user[this->task],
	    process[this->task], group[this->task]] = sum(-1);
	@began[name[this->task], kernel[this->task], user[this->task],
	    process[this->task], group[this->task]] = sum(-began[this->task]);
	name[this->task] = NULL; kernel[this->task] = 0; user[this->task] = 0;
	began[this->task] = switches[this->task] = process[this->task] = group[this->task] = 0;
}
