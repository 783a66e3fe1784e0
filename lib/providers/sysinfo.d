/* The sysinfo provider: what the kernel's counters of activity count. arg0 is the increase. */

provider sysinfo {
	probe pswitch, inv_swtch, idlethread, nthreads, sysfork, sysvfork, sysexec, sysread, syswrite,
	      readch, writech, msg, sema, modload, modunload(uint64_t increase);

	for pswitch, inv_swtch, idlethread {
		rawtp:sched::sched_switch
		{
			fire pswitch(1);
			if (args[1]->pid && (args[0] || !args[3]))
				fire inv_swtch(1);
			if (!args[2]->pid)
				fire idlethread(1);
		}
	}

	/* A kernel thread has no memory of its own, and a child of vfork() shares its parent's. */
	for nthreads, sysfork, sysvfork {
		rawtp:sched::sched_process_fork
		{
			fire nthreads(1);
			if (args[1]->mm && args[1]->pid == args[1]->tgid) {
				if (args[1]->mm == args[0]->mm)
					fire sysvfork(1);
				else
					fire sysfork(1);
			}
		}
	}

	for sysexec {
		rawtp:sched::sched_process_exec
		{
			fire sysexec(1);
		}
	}

	/* As in /proc/PID/io, a call that copies between two files both reads and writes. */
	for sysread, readch {
		syscall::read:return, syscall::readv:return, syscall::pread*:return, syscall::sendfile*:return,
		syscall::copy_file_range:return
		/errno != EBADF/
		{
			fire sysread(1);
			if (!errno && arg0)
				fire readch(arg0);
		}
	}

	for syswrite, writech {
		syscall::write:return, syscall::writev:return, syscall::pwrite*:return, syscall::sendfile*:return,
		syscall::copy_file_range:return
		/errno != EBADF/
		{
			fire syswrite(1);
			if (!errno && arg0)
				fire writech(arg0);
		}
	}

	for msg {
		syscall::msgsnd:entry, syscall::msgrcv:entry
		{
			fire msg(1);
		}
	}

	for sema {
		syscall::sem*op*:entry
		{
			fire sema(1);
		}
	}

	for modload {
		rawtp:module::module_load
		{
			fire modload(1);
		}
	}

	for modunload {
		rawtp:module::module_free
		{
			fire modunload(1);
		}
	}
};
