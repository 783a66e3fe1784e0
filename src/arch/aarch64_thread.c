#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "arch/arch.h"
#include "arch/thread.h"

/* Enabled, for user code, on all four bytes of an instruction. */
#define ON_EXECUTION (1 | 2 << 1 | 0xf << 5)

enum {
	NUMBER_REGISTER = 8,
	INSTRUCTION_SIZE = 4,
};

/* The kernel single-steps over a perf breakpoint itself, which swallows a debugger's step. */
const bool thread_can_use_perf_breakpoints = false;

/* The kernel's struct user_pt_regs, spelled out so that any machine can check this file. */
struct general_registers {
	uint64_t regs[31], sp, pc, pstate;
};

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

int thread_write_registers(pid_t tid, const void *registers)
{
	return transfer(PTRACE_SETREGSET, tid, NT_PRSTATUS,
			(struct iovec){ (void *)registers, arch_host()->registers_size });
}

static int transfer_all(int request, pid_t tid, struct general_registers *all)
{
	return transfer(request, tid, NT_PRSTATUS, (struct iovec){ all, sizeof(*all) });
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

void thread_stay(UNUSED pid_t tid)
{
}

void thread_end_step(UNUSED pid_t tid, UNUSED const struct code_bytes *instruction,
		     UNUSED bool has_run)
{
}

bool thread_steps_itself(UNUSED pid_t tid)
{
	return false;
}

/* By now the kernel has forgotten the call, and its result has replaced its first argument. */
bool thread_got_eintr(pid_t tid, struct syscall_entry *call)
{
	struct general_registers all;

	return !transfer_all(PTRACE_GETREGSET, tid, &all) && all.pc == call->return_address &&
	       all.regs[NUMBER_REGISTER] == call->number && (int64_t)all.regs[0] == -EINTR;
}

int thread_restart_syscall(pid_t tid, const struct syscall_entry *call)
{
	struct general_registers all;
	int code = transfer_all(PTRACE_GETREGSET, tid, &all);

	all.pc = call->return_address - INSTRUCTION_SIZE;
	all.regs[0] = call->first_argument;
	return code ?: transfer_all(PTRACE_SETREGSET, tid, &all);
}

struct code_bytes thread_syscall_instruction(UNUSED unsigned word_size)
{
	return (struct code_bytes){ { 0x01, 0x00, 0x00, 0xd4 }, INSTRUCTION_SIZE }; /* svc #0 */
}

int thread_prepare_syscall(pid_t tid, uint64_t pc, uint64_t number,
			   const uint64_t arguments[INJECTED_ARGUMENTS])
{
	struct general_registers all;
	int code = transfer_all(PTRACE_GETREGSET, tid, &all);

	all.pc = pc;
	all.regs[NUMBER_REGISTER] = number;
	for (size_t i = 0; i < INJECTED_ARGUMENTS; i++)
		all.regs[i] = arguments[i];
	return code ?: transfer_all(PTRACE_SETREGSET, tid, &all);
}
