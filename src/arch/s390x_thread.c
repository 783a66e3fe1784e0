#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "arch/arch.h"
#include "arch/thread.h"

/* Offsets in the kernel's struct user. */
enum {
	PSW_ADDRESS = 8,
	R1 = 24,
	R2 = 32, /* a system call's first argument, and its result */

	/* Program-event recording. */
	PER_CONTROL = 0x160,
	PER_FIRST = PER_CONTROL + 32,
	PER_LAST = PER_CONTROL + 40,
};

enum {
	ON_FETCH = 0x40000000,
	BEFORE_EXECUTION = 0x01000000,
};

const bool thread_can_use_perf_breakpoints = false;

/* The register set is struct pt_regs without its first word, up to the access registers. */
static int transfer_registers(int request, pid_t tid, const void *registers)
{
	struct iovec bytes = { (uint64_t *)registers + 1, (2 + 16) * sizeof(uint64_t) };

	return ptrace(request, tid, (void *)NT_PRSTATUS, &bytes) ? errno : 0;
}

int thread_read_registers(pid_t tid, void *registers)
{
	return transfer_registers(PTRACE_GETREGSET, tid, registers);
}

int thread_write_registers(pid_t tid, const void *registers)
{
	return transfer_registers(PTRACE_SETREGSET, tid, registers);
}

static int poke(pid_t tid, uintptr_t offset, uint64_t value)
{
	return ptrace(PTRACE_POKEUSER, tid, (void *)offset, (void *)value) ? errno : 0;
}

/* The processor watches a single range, so the thread also stops between the addresses. */
int thread_set_breakpoints(pid_t tid, const uint64_t *addresses, size_t count)
{
	uint64_t first = UINT64_MAX, last = 0;

	for (size_t i = 0; i < count; i++) {
		first = MIN(first, addresses[i]);
		last = MAX(last, addresses[i]);
	}
	return poke(tid, PER_FIRST, first)
		       ?: poke(tid, PER_LAST, last)
		       ?: poke(tid, PER_CONTROL, count ? ON_FETCH | BEFORE_EXECUTION : 0);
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

/* The interruption code is 0 outside a system call, and otherwise ends with its number. */
bool thread_got_eintr(pid_t tid, struct syscall_entry *call)
{
	uint32_t code = 0;

	ptrace(PTRACE_GETREGSET, tid, (void *)NT_S390_SYSTEM_CALL,
	       &(struct iovec){ &code, sizeof(code) });
	call->number = (uint16_t)code;
	return code && ptrace(PTRACE_PEEKUSER, tid, (void *)R2, NULL) == -EINTR;
}

int thread_restart_syscall(pid_t tid, UNUSED const struct syscall_entry *call)
{
	return poke(tid, R2, -ERESTARTNOHAND);
}

struct code_bytes thread_syscall_instruction(UNUSED unsigned word_size)
{
	return (struct code_bytes){ { 0x0a, 0x00 }, 2 }; /* svc 0, whose number is in r1 */
}

int thread_prepare_syscall(pid_t tid, uint64_t pc, uint64_t number,
			   const uint64_t arguments[INJECTED_ARGUMENTS])
{
	int code = poke(tid, PSW_ADDRESS, pc) ?: poke(tid, R1, number);

	for (size_t i = 0; !code && i < INJECTED_ARGUMENTS; i++)
		code = poke(tid, R2 + i * sizeof(*arguments), arguments[i]);
	return code;
}
