/* ppid, curpsinfo and curlwpsinfo. A member that no translator gives has no meaning on Linux. */

/* A task's pid in Dowse's own pid namespace; 0 for a task outside it. */
inline pid_t task_pid[struct task_struct *task] =
	__in_pid_namespace ? __pid_number(task->group_leader->thread_pid) : task->tgid;
inline pid_t task_tid[struct task_struct *task] =
	__in_pid_namespace ? __pid_number(task->thread_pid) : task->pid;

inline pid_t ppid = task_pid[curthread->real_parent];

inline char SSLEEP = 1;
inline char SRUN = 2;
inline char SZOMB = 3;
inline char SSTOP = 4;
inline char SIDL = 5;
inline char SONPROC = 6;
inline char SWAIT = 7;

inline int PR_STOPPED = 0x1;
inline int PR_ISSYS = 0x1000;
inline int PR_PTRACE = 0x4000000;

inline char PR_MODEL_ILP32 = 1;
inline char PR_MODEL_LP64 = 2;

inline int TASK_RUNNING = 0;
inline int TASK_INTERRUPTIBLE = 0x1;
inline int TASK_UNINTERRUPTIBLE = 0x2;
inline int __TASK_STOPPED = 0x4;
inline int __TASK_TRACED = 0x8;
inline int TASK_PARKED = 0x40;
inline int TASK_DEAD = 0x80;
inline int TASK_WAKEKILL = 0x100;
inline int TASK_WAKING = 0x200;
inline int TASK_NOLOAD = 0x400;
inline int TASK_NEW = 0x800;
inline int PF_KTHREAD = 0x200000;

inline int __task_state(struct task_struct *task) =
	__has_member(struct task_struct, __state) ? task->__state : task->state;

/* The letter that ps shows. */
inline char __state_letter(int state, int exit_state) =
	exit_state ? 'Z' :
	state & __TASK_STOPPED ? 'T' :
	state & __TASK_TRACED ? 't' :
	state & TASK_PARKED ? 'P' :
	state & TASK_NOLOAD ? 'I' :
	state & TASK_UNINTERRUPTIBLE ? 'D' :
	state & TASK_INTERRUPTIBLE ? 'S' : 'R';

inline char __state_number(int state, int exit_state) =
	exit_state ? SZOMB :
	state & (__TASK_STOPPED | __TASK_TRACED) ? SSTOP :
	state & TASK_NEW ? SIDL :
	state & TASK_WAKING ? SWAIT :
	state & (TASK_INTERRUPTIBLE | TASK_UNINTERRUPTIBLE | TASK_PARKED) ? SSLEEP : SRUN;

inline processorid_t __task_cpu(struct task_struct *task) =
	__has_member(struct thread_info, cpu) ? task->thread_info.cpu : task->cpu;

/* Real-time and deadline threads have lower numbers. */
inline int __FIRST_NORMAL_PRIORITY = 100;

typedef struct lwpsinfo {
	int pr_flag;
	id_t pr_lwpid;
	uintptr_t pr_addr;
	uintptr_t pr_wchan;
	char pr_stype;
	char pr_state;
	char pr_sname;
	char pr_nice;
	short pr_syscall;
	char pr_oldpri;
	char pr_cpu;
	int pr_pri;
	ushort_t pr_pctcpu;
	timestruc_t pr_start;
	timestruc_t pr_time;
	char pr_clname[8];
	char pr_name[16];
	processorid_t pr_onpro;
	processorid_t pr_bindpro;
	psetid_t pr_bindpset;
	lgrp_id_t pr_lgrp;
} lwpsinfo_t;

translator lwpsinfo_t < struct task_struct *task > {
	pr_flag = (__task_state(task) & (__TASK_STOPPED | __TASK_TRACED) ? PR_STOPPED : 0) |
		(task->flags & PF_KTHREAD ? PR_ISSYS : 0) | (task->ptrace ? PR_PTRACE : 0);
	pr_lwpid = task_tid[task];
	pr_addr = (uintptr_t)task;
	pr_wchan = 0;
	pr_stype = 0;
	pr_state = __state_number(__task_state(task), task->exit_state);
	pr_sname = __state_letter(__task_state(task), task->exit_state);
	pr_nice = task->static_prio - 120;
	pr_pri = task->prio;
	pr_start = xlate <timestruc_t> (task->start_time);
	pr_time = xlate <timestruc_t> (task->se.sum_exec_runtime);
	pr_clname = task->normal_prio < __FIRST_NORMAL_PRIORITY ? "RT" : task->flags & PF_KTHREAD ? "SYS" : "TS";
	pr_name = task->comm;
	pr_onpro = __task_cpu(task);
	pr_lgrp = __cpu_node[__task_cpu(task)];
};

typedef struct psinfo {
	int pr_flag;
	int pr_nlwp;
	pid_t pr_pid;
	pid_t pr_ppid;
	pid_t pr_pgid;
	pid_t pr_sid;
	uid_t pr_uid;
	uid_t pr_euid;
	gid_t pr_gid;
	gid_t pr_egid;
	uintptr_t pr_addr;
	size_t pr_size;
	size_t pr_rssize;
	dev_t pr_ttydev;
	ushort_t pr_pctcpu;
	ushort_t pr_pctmem;
	timestruc_t pr_start;
	timestruc_t pr_time;
	timestruc_t pr_ctime;
	char pr_fname[16];
	string pr_psargs;
	int pr_wstat;
	int pr_argc;
	uintptr_t pr_argv;
	uintptr_t pr_envp;
	char pr_dmodel;
	id_t pr_taskid;
	id_t pr_projid;
	int pr_nzomb;
	id_t pr_poolid;
	id_t pr_zoneid;
	id_t pr_contract;
} psinfo_t;

inline int __word_size(struct task_struct *task) = task->mm && task->mm->task_size <= 1L << 32 ? 4 : 8;

/* A probe can read only the memory of the process that it fired in. */
inline int __is_readable(struct task_struct *task) = task->mm && task->mm == curthread->mm;

/* A program starts with argc, argv and envp on its stack. */
inline int __argument_count(struct task_struct *task) =
	!__is_readable(task) ? 0 :
	__word_size(task) == 4 ? *(userland int *)task->mm->start_stack :
	*(userland long *)task->mm->start_stack;

inline dev_t __terminal_number(struct tty_struct *tty) =
	tty ? (tty->driver->major << 20 | tty->driver->minor_start) + tty->index : -1;

/* From Linux 6.2 each CPU also keeps some changes of its own, which this leaves out. */
inline long __page_count(struct mm_struct *mm, int kind) =
	__has_type(struct mm_rss_stat) ? mm->rss_stat.count[kind].counter : mm->rss_stat[kind].count;

inline long __resident_pages(struct mm_struct *mm) = __page_count(mm, vmlinux`MM_FILEPAGES) +
	__page_count(mm, vmlinux`MM_ANONPAGES) + __page_count(mm, vmlinux`MM_SHMEMPAGES);

translator psinfo_t < struct task_struct *task > {
	pr_nlwp = task->signal->nr_threads;
	pr_pid = task_pid[task];
	pr_ppid = task_pid[task->real_parent];
	pr_pgid = __pid_number(task->signal->pids[vmlinux`PIDTYPE_PGID]);
	pr_sid = __pid_number(task->signal->pids[vmlinux`PIDTYPE_SID]);
	pr_uid = task->cred->uid.val;
	pr_euid = task->cred->euid.val;
	pr_gid = task->cred->gid.val;
	pr_egid = task->cred->egid.val;
	pr_addr = (uintptr_t)task;
	pr_size = task->mm ? task->mm->total_vm * (__page_size / 1024) : 0;
	pr_rssize = task->mm && __resident_pages(task->mm) > 0 ?
		__resident_pages(task->mm) * (__page_size / 1024) : 0;
	pr_ttydev = __terminal_number(task->signal->tty);
	pr_start = xlate <timestruc_t> (task->group_leader->start_time);
	pr_fname = task->comm;
	pr_psargs = __is_readable(task) ? execargs : stringof(task->comm);
	pr_wstat = task->exit_code;
	pr_argc = __argument_count(task);
	pr_argv = task->mm ? task->mm->start_stack + __word_size(task) : 0;
	pr_envp = __is_readable(task) ?
		task->mm->start_stack + __word_size(task) * (__argument_count(task) + 2) : 0;
	pr_dmodel = __word_size(task) == 4 ? PR_MODEL_ILP32 : PR_MODEL_LP64;
	pr_taskid = 0;
	pr_projid = 0;
	pr_nzomb = 0;
	pr_poolid = 0;
	pr_zoneid = 0;
	pr_contract = 0;
};

inline psinfo_t *curpsinfo = xlate <psinfo_t *> (curthread);
inline lwpsinfo_t *curlwpsinfo = xlate <lwpsinfo_t *> (curthread);

/* Linux has no zones, so everything runs in the one that Solaris always has. */
inline string zonename = "global";

/* How often a thread has left a CPU. If that changes during one wait, a switch was not seen. */
inline uint64_t __context_switches[struct task_struct *task] = task->nvcsw + task->nivcsw;

inline int __SIGNAL_GROUP_EXIT = 4;

/* A task's exit status, as wait(2) would give it. */
inline int __exit_status[struct task_struct *task] =
	task->signal->flags & __SIGNAL_GROUP_EXIT ? task->signal->group_exit_code : task->exit_code;
