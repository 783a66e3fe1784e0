/*
 * While it is loaded, each process that runs exec() is marked as having a shadow stack. On a
 * processor that has none, the kernel itself ignores the mark.
 */
#include <asm/prctl.h>
#include <linux/binfmts.h>
#include <linux/module.h>
#include <linux/sched.h>
#include <linux/tracepoint.h>

static struct tracepoint *exec_tracepoint;

static void find_exec(struct tracepoint *tracepoint, void *unused __always_unused)
{
	if (!strcmp(tracepoint->name, "sched_process_exec"))
		exec_tracepoint = tracepoint;
}

static void mark(void *unused __always_unused, struct task_struct *task __maybe_unused,
		 pid_t old_pid __always_unused, struct linux_binprm *binary __always_unused)
{
#ifdef CONFIG_X86_USER_SHADOW_STACK
	task->thread.features |= ARCH_SHSTK_SHSTK;
#endif
}

static int __init start(void)
{
	for_each_kernel_tracepoint(find_exec, NULL);
	return exec_tracepoint ? tracepoint_probe_register(exec_tracepoint, mark, NULL) : -ENOENT;
}

static void __exit stop(void)
{
	tracepoint_probe_unregister(exec_tracepoint, mark, NULL);
	tracepoint_synchronize_unregister();
}

module_init(start);
module_exit(stop);
MODULE_DESCRIPTION("Feigns shadow stacks, for Dowse's tests");
MODULE_LICENSE("GPL");
