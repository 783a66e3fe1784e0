/* The sched provider: threads coming onto CPUs and leaving them. */

/* A signal can call off a sleep at the last moment; the thread then stays runnable. */
inline int __sched_stays_runnable[int preempted, struct task_struct *task, int state] =
	preempted || !state || !task->__state;

provider sched {
	probe on-cpu();
	probe off-cpu(struct task_struct *next) : (lwpsinfo_t *next, psinfo_t *next);
	probe sleep();
	probe preempt();
	probe wakeup(struct task_struct *task) : (lwpsinfo_t *task, psinfo_t *task);
	probe enqueue(struct task_struct *task, int cpu, int at_front) :
		(lwpsinfo_t *task, psinfo_t *task, cpuinfo_t *cpu, int at_front);
	probe dequeue(struct task_struct *task, int cpu) : (lwpsinfo_t *task, psinfo_t *task, cpuinfo_t *cpu);

	for on-cpu {
		rawtp:vmlinux::sched_exit_tp
		/args[0]/
		{
			fire on-cpu();
		}
	} else {
		fbt:vmlinux:finish_task_switch:entry
		{
			fire on-cpu();
		}
	}

	/* An idle thread, whose pid is 0, is in no queue. */
	for off-cpu, sleep, preempt, enqueue, dequeue {
		rawtp:sched::sched_switch
		{
			if (args[1]->pid && __sched_stays_runnable[args[0], args[1], args[3]]) {
				fire preempt();
				fire enqueue(args[1], cpu, 0);
			} else if (args[1]->pid && !(args[3] & TASK_DEAD)) {
				fire sleep();
			}
			if (args[2]->pid)
				fire dequeue(args[2], cpu);
			fire off-cpu(args[2]);
		}
	}

	/* A thread that is woken before it has left its CPU never joins a queue. */
	for enqueue {
		rawtp:sched::sched_wakeup, rawtp:sched::sched_wakeup_new
		/!args[0]->on_cpu/
		{
			fire enqueue(args[0], __task_cpu(args[0]), 0);
		}
	}

	/* sched_wakeup may run on the sleeper's CPU, but this runs in the waker. */
	for wakeup {
		rawtp:sched::sched_waking
		{
			fire wakeup(args[0]);
		}
	}
};
