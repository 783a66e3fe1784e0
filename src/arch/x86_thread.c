#include <errno.h>
#include <sys/ptrace.h>
#include <sys/user.h>

#include "arch/arch.h"
#include "arch/thread.h"
#include "base/text.h"

enum {
	DEBUG_CONTROL = 7,
	RESUME_FLAG = 1 << 16,
};

/* struct user_regs_struct starts with struct pt_regs. */
int thread_read_registers(pid_t tid, void *registers)
{
	struct user_regs_struct all;

	if (ptrace(PTRACE_GETREGS, tid, NULL, &all))
		return errno;
	memcpy(registers, &all, arch_host()->registers_size);
	return 0;
}

static int set_debug_register(pid_t tid, size_t number, uint64_t value)
{
	size_t offset = offsetof(struct user, u_debugreg) + number * sizeof(value);

	return ptrace(PTRACE_POKEUSER, tid, (void *)offset, (void *)value) ? errno : 0;
}

int thread_set_breakpoints(pid_t tid, const uint64_t *addresses, size_t count)
{
	uint64_t enabled = 0;
	int code = 0;

	for (size_t i = 0; !code && i < count; i++) {
		code = set_debug_register(tid, i, addresses[i]);
		enabled |= 1 << 2 * i;
	}
	return code ?: set_debug_register(tid, DEBUG_CONTROL, enabled);
}

int thread_stay(pid_t tid)
{
	struct user_regs_struct all;

	if (ptrace(PTRACE_GETREGS, tid, NULL, &all))
		return errno;
	all.eflags &= ~(uint64_t)RESUME_FLAG;
	return ptrace(PTRACE_POKEUSER, tid, (void *)offsetof(struct user, regs.eflags),
		      (void *)all.eflags)
		       ? errno
		       : 0;
}
