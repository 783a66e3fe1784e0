/* The fault provider: a thread crashes, or the kernel oopses. */

/* The signals that dump core and that tell of a fault, and those that do so only if not handled. */
inline int __fault_signals =
	1 << SIGILL | 1 << SIGTRAP | 1 << SIGABRT | 1 << SIGBUS | 1 << SIGFPE | 1 << SIGSEGV | 1 << SIGSYS;
inline int __fault_limits = 1 << SIGQUIT | 1 << SIGXCPU | 1 << SIGXFSZ;

inline uintptr_t __fault_pc[struct pt_regs *registers] = ((uint64_t *)registers)[R_PC];

this int __fault_code;
this uintptr_t __fault_handler;
self int __fault_is_known;

provider fault {
	probe user(uintptr_t pc, uintptr_t address, int signal, int code, int is_handled);
	probe kernel(uintptr_t pc, uintptr_t address, struct pt_regs *registers, string what);

	/* A signal has an address if the kernel sent it for a reason of its own, below SI_KERNEL. */
	for user {
		rawtp:signal::signal_deliver
		/args[0] < 32 && (__fault_signals | __fault_limits) & 1 << args[0]/
		{
			this->__fault_handler = (uintptr_t)args[2]->sa.sa_handler;
			this->__fault_code = args[1]->si_code;
			if (!this->__fault_handler || (this->__fault_handler != 1 && __fault_signals & 1 << args[0]))
				fire user(uregs[R_PC],
					  this->__fault_code > 0 && this->__fault_code < 0x80 ?
						(uintptr_t)args[1]->_sifields._sigfault._addr : 0,
					  args[0], this->__fault_code, this->__fault_handler != 0);
		}
	}

	/* These x86, arm64 and s390x probes fire before oops_enter(), which stops ftrace. */
	for kernel {
		fbt:vmlinux:page_fault_oops:entry
		{
			fire kernel(__fault_pc[args[0]], arg2, args[0], "page fault");
		}

		fbt:vmlinux:die_addr:entry
		{
			fire kernel(__fault_pc[args[1]], arg3, args[1], stringof(args[0]));
		}

		fbt:vmlinux:die:entry
		{
			fire kernel(__fault_pc[args[1]], 0, args[1], stringof(args[0]));
		}
	} else {
		fbt:vmlinux:die_kernel_fault:entry
		{
			self->__fault_is_known = 1;
			fire kernel(__fault_pc[args[3]], arg1, args[3], "page fault");
		}

		fbt:vmlinux:die:entry
		/!self->__fault_is_known/
		{
			fire kernel(__fault_pc[args[1]], 0, args[1], stringof(args[0]));
		}
	} else {
		fbt:vmlinux:die:entry
		{
			fire kernel(__fault_pc[args[0]], 0, args[0], stringof(args[1]));
		}
	}
};
