/* The sched provider: threads coming onto CPUs and leaving them. */

/* A signal can call off a sleep at the last moment; the thread then stays runnable. */
inline int __sched_stays_runnable[int preempted, struct task_struct *task, int state] =
	preempted || !state || !task->__state;

inline int __SCHED_MIGRATING = 2; /* TASK_ON_RQ_MIGRATING */

/* From Linux 6.12, a thread that has gone to sleep may be left in its queue for a while. */
inline int __sched_is_left_over[struct task_struct *task] =
	__has_member(struct sched_entity, sched_delayed) ? task->se.sched_delayed : 0;

/* The threads that were preempted on their way to sleep, and so wait in a queue while asleep. */
int __sched_dozing[struct task_struct *];

provider sched {
	probe on-cpu();
	probe off-cpu(struct task_struct *next) : (lwpsinfo_t *next, psinfo_t *next);
	probe sleep();
	probe preempt();
	probe wakeup, surrender, tick(struct task_struct *task) : (lwpsinfo_t *task, psinfo_t *task);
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
				fire enqueue(args[1], cpu, 0) for task_inscope[args[1]];
			} else if (args[1]->pid && !(args[3] & TASK_DEAD)) {
				fire sleep();
			}
			if (args[2]->pid)
				fire dequeue(args[2], cpu) for task_inscope[args[2]];
			fire off-cpu(args[2]);
		}
	}

	for enqueue {
		rawtp:sched::sched_switch
		{
			if (args[0] && args[1]->__state)
				__sched_dozing[args[1]] = 1;
			if (args[2]->__state)
				__sched_dozing[args[2]] = 0;
		}

		/* A thread that is woken before it has left its CPU never joins a queue. */
		rawtp:sched::sched_wakeup, rawtp:sched::sched_wakeup_new
		/!args[0]->on_cpu/
		{
			if (__sched_dozing[args[0]])
				__sched_dozing[args[0]] = 0;
			else
				fire enqueue(args[0], __task_cpu(args[0]), 0) for task_inscope[args[0]];
		}
	}

	/* The tracepoint also fires for a sleeper that is about to wake on another CPU. */
	for enqueue, dequeue {
		rawtp:sched::sched_migrate_task
		/args[0]->on_rq == __SCHED_MIGRATING && !__sched_is_left_over[args[0]]/
		{
			fire dequeue(args[0], __task_cpu(args[0])) for task_inscope[args[0]];
			fire enqueue(args[0], args[1], 0) for task_inscope[args[0]];
		}
	}

	for surrender {
		rawtp:vmlinux::sched_set_need_resched_tp
		/args[1] != cpu && args[0]->pid/
		{
			fire surrender(args[0]) for task_inscope[args[0]];
		}
	} else {
		fbt:vmlinux:resched_curr:entry
		/args[0]->cpu != cpu && args[0]->curr->pid/
		{
			fire surrender(args[0]->curr) for task_inscope[args[0]->curr];
		}
	}

	for tick {
		fbt:vmlinux:update_process_times:entry
		{
			fire tick(curthread);
		}
	}

	/* sched_wakeup may run on the sleeper's CPU, but the probe below runs in the waker. */
	for wakeup {
		rawtp:sched::sched_waking
		{
			fire wakeup(args[0]) for task_inscope[args[0]];
		}
	}
};
