#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "arch/arch.h"
#include "arch/thread.h"

/* Enabled, for user code, on all four bytes of an instruction. */
#define ON_EXECUTION (1 | 2 << 1 | 0xf << 5)

/* The start of the kernel's struct user_hwdebug_state. */
struct debug_state {
	uint64_t capabilities;
	struct {
		uint64_t address;
		uint32_t control, padding;
	} registers[MAX_BREAKPOINTS];
};

static int transfer(int request, pid_t tid, uintptr_t set, struct iovec bytes)
{
	return ptrace(request, tid, (void *)set, &bytes) ? errno : 0;
}

int thread_read_registers(pid_t tid, void *registers)
{
	return transfer(PTRACE_GETREGSET, tid, NT_PRSTATUS,
			(struct iovec){ registers, arch_host()->registers_size });
}

int thread_set_breakpoints(pid_t tid, const uint64_t *addresses, size_t count)
{
	struct debug_state state = { 0 };

	for (size_t i = 0; i < count; i++) {
		state.registers[i].address = addresses[i];
		state.registers[i].control = ON_EXECUTION;
	}
	return transfer(PTRACE_SETREGSET, tid, NT_ARM_HW_BREAK,
			(struct iovec){ &state, sizeof(state) });
}

int thread_stay(UNUSED pid_t tid)
{
	return 0;
}
