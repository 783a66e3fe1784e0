/* The proc provider: the lives of processes and threads, and their signals. */

struct __proc_ending {
	int64_t claims;
};

struct __proc_ending __proc_endings[uintptr_t];
self uintptr_t __proc_path;
this string __proc_name;
this int __proc_how;

provider proc {
	probe create(struct task_struct *task) : (psinfo_t *task);
	probe lwp-create(struct task_struct *task) : (lwpsinfo_t *task, psinfo_t *task);
	probe start();
	probe lwp-start();
	probe exec(string path);
	probe exec-success();
	probe exec-failure(int error);
	probe exit(int reason, int status);
	probe lwp-exit();
	probe signal-send, signal-discard(struct task_struct *task, int signal) :
		(lwpsinfo_t *task, psinfo_t *task, int signal);
	probe signal-handle(int signal, siginfo_t *information, void (*handler)(int));
	probe signal-clear(int signal);

	for create, lwp-create {
		rawtp:sched::sched_process_fork
		{
			if (args[1]->pid == args[1]->tgid)
				fire create(args[1]);
			fire lwp-create(args[1]);
		}
	}

	/* arm64 has no fork(), and nor does it show the child's return from clone(). */
	for start, lwp-start {
		syscall::clone:return, syscall::clone3:return, syscall::*fork:return
		/arg0 == 0/
		{
			if (curthread->pid == curthread->tgid)
				fire start();
			fire lwp-start();
		}
	} else {
		fbt:vmlinux:schedule_tail:return
		/!(curthread->flags & PF_KTHREAD)/
		{
			if (curthread->pid == curthread->tgid)
				fire start();
			fire lwp-start();
		}
	}

	/*
	 * As execve is entered its path may lie in a page that a new child has not touched yet. So exec
	 * fires when the kernel has read it: as the old program is about to go, or as the call fails.
	 */
	for exec {
		rawtp:sched::sched_prepare_exec
		{
			self->__proc_path = 0;
			fire exec(args[1]->filename);
		}
	} else {
		fbt:vmlinux:begin_new_exec:entry
		{
			self->__proc_path = 0;
			fire exec(((struct linux_binprm *)arg0)->filename);
		}
	}

	for exec {
		syscall::execve:entry
		{
			self->__proc_path = arg0;
		}

		syscall::execveat:entry
		{
			self->__proc_path = arg1;
		}

		syscall::execve:return, syscall::execveat:return
		/self->__proc_path/
		{
			this->__proc_name = errno == EFAULT ? "" : copyinstr(self->__proc_path);
			self->__proc_path = 0;
			fire exec(this->__proc_name);
		}
	}

	for exec-success {
		rawtp:sched::sched_process_exec
		{
			fire exec-success();
		}
	}

	for exec-failure {
		syscall::execve:return, syscall::execveat:return
		/errno/
		{
			fire exec-failure(errno);
		}
	}

	for lwp-exit {
		rawtp:sched::sched_process_exit
		{
			fire lwp-exit();
		}
	}

	/* Threads that exit together can each see no live thread, so only the first to claim the exit fires. */
	for exit {
		rawtp:sched::sched_process_exit
		/!args[0]->signal->live.counter &&
		 !__proc_endings[(uintptr_t)args[0]->group_leader].claims++/
		{
			this->__proc_how = __exit_status[args[0]];
			if (this->__proc_how & 0x7f)
				fire exit(this->__proc_how & 0x80 ? CLD_DUMPED : CLD_KILLED, this->__proc_how & 0x7f);
			else
				fire exit(CLD_EXITED, this->__proc_how >> 8);
		}

		rawtp:sched::sched_process_free
		{
			__proc_endings[arg0] = 0;
		}
	}

	for signal-send, signal-discard {
		rawtp:signal::signal_generate
		{
			if (args[4] == vmlinux`TRACE_SIGNAL_IGNORED)
				fire signal-discard(args[2], args[0]) for inscope || task_inscope[args[2]];
			else
				fire signal-send(args[2], args[0]) for inscope || task_inscope[args[2]];
		}
	}

	for signal-handle {
		rawtp:signal::signal_deliver
		{
			fire signal-handle(args[0], (siginfo_t *)args[1], (void *)args[2]->sa.sa_handler);
		}
	}

	for signal-clear {
		syscall::rt_sigtimedwait*:return
		/!errno/
		{
			fire signal-clear(arg0);
		}
	}
};
