#include <errno.h>
#include <sys/ptrace.h>
#include <sys/user.h>

#include "arch/arch.h"
#include "arch/thread.h"
#include "base/text.h"

enum {
	DEBUG_CONTROL = 7,
	TRAP_FLAG = 1 << 8,
	RESUME_FLAG = 1 << 16,
	CODE_SEGMENT_32 = 0x23,

	OPCODE_PUSHF = 0x9c,
	OPCODE_POPF = 0x9d,
	OPCODE_IRET = 0xcf,
};

const bool thread_can_use_perf_breakpoints = true;

/* struct user_regs_struct starts with struct pt_regs. */
int thread_read_registers(pid_t tid, void *registers)
{
	struct user_regs_struct all;

	if (ptrace(PTRACE_GETREGS, tid, NULL, &all))
		return errno;
	memcpy(registers, &all, arch_host()->registers_size);
	return 0;
}

int thread_write_registers(pid_t tid, const void *registers)
{
	struct user_regs_struct all;

	if (ptrace(PTRACE_GETREGS, tid, NULL, &all))
		return errno;
	memcpy(&all, registers, arch_host()->registers_size);
	return ptrace(PTRACE_SETREGS, tid, NULL, &all) ? errno : 0;
}

static int poke(pid_t tid, size_t offset, uint64_t value)
{
	return ptrace(PTRACE_POKEUSER, tid, (void *)offset, (void *)value) ? errno : 0;
}

static int set_debug_register(pid_t tid, size_t number, uint64_t value)
{
	return poke(tid, offsetof(struct user, u_debugreg) + number * sizeof(value), value);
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

static void clear_flag(pid_t tid, uint64_t flag)
{
	struct user_regs_struct all;

	if (!ptrace(PTRACE_GETREGS, tid, NULL, &all) && all.eflags & flag)
		poke(tid, offsetof(struct user, regs.eflags), all.eflags & ~flag);
}

void thread_stay(pid_t tid)
{
	clear_flag(tid, RESUME_FLAG);
}

/* In 32-bit code the bytes of REX prefixes are instructions, inc and dec. */
static int opcode_of(const struct code_bytes *instruction, bool is_32_bit)
{
	static const uint8_t prefixes[] = { 0x26, 0x2e, 0x36, 0x3e, 0x64,
					    0x65, 0x66, 0x67, 0xf2, 0xf3 };

	for (size_t i = 0; i < instruction->size; i++) {
		uint8_t byte = instruction->bytes[i];

		if (!memchr(prefixes, byte, sizeof(prefixes)) && (is_32_bit || byte >> 4 != 4))
			return byte;
	}
	return -1;
}

static void clear_pushed_trap_flag(pid_t tid, uint64_t top)
{
	errno = 0;

	long word = ptrace(PTRACE_PEEKDATA, tid, (void *)top, NULL);

	if (!errno)
		ptrace(PTRACE_POKEDATA, tid, (void *)top, (void *)(word & ~(long)TRAP_FLAG));
}

/*
 * Single-stepping sets the trap flag. pushf saves it for a later popf to set again, and after any
 * popf the kernel treats the flag as the program's own and no longer clears it.
 */
void thread_end_step(pid_t tid, const struct code_bytes *instruction, bool has_run)
{
	struct user_regs_struct all;

	if (ptrace(PTRACE_GETREGS, tid, NULL, &all))
		return;

	int opcode = has_run ? opcode_of(instruction, all.cs == CODE_SEGMENT_32) : -1;

	if (opcode == OPCODE_PUSHF)
		clear_pushed_trap_flag(tid, all.rsp);
	if (all.eflags & TRAP_FLAG && opcode != OPCODE_POPF && opcode != OPCODE_IRET)
		clear_flag(tid, TRAP_FLAG);
}

/* The kernel hides the trap flag while it is the debugger's. */
bool thread_steps_itself(pid_t tid)
{
	struct user_regs_struct all;

	return !ptrace(PTRACE_GETREGS, tid, NULL, &all) && all.eflags & TRAP_FLAG;
}

bool thread_got_eintr(pid_t tid, struct syscall_entry *call)
{
	struct user_regs_struct all;

	if (ptrace(PTRACE_GETREGS, tid, NULL, &all))
		return false;
	call->number = all.orig_rax;
	return (int32_t)all.orig_rax >= 0 && (int64_t)all.rax == -EINTR;
}

int thread_restart_syscall(pid_t tid, UNUSED const struct syscall_entry *call)
{
	return poke(tid, offsetof(struct user, regs.rax), -ERESTARTNOHAND);
}

struct code_bytes thread_syscall_instruction(unsigned word_size)
{
	return word_size == sizeof(uint32_t) ? (struct code_bytes){ { 0xcd, 0x80 }, 2 }
					     : (struct code_bytes){ { 0x0f, 0x05 }, 2 };
}

int thread_prepare_syscall(pid_t tid, uint64_t pc, uint64_t number,
			   const uint64_t arguments[INJECTED_ARGUMENTS])
{
	struct user_regs_struct all;

	if (ptrace(PTRACE_GETREGS, tid, NULL, &all))
		return errno;

	const struct syscall_abi *abi =
		all.cs == CODE_SEGMENT_32 ? &arch_host()->compat : &arch_host()->native;

	all.rip = pc;
	all.rax = number;
	for (size_t i = 0; i < INJECTED_ARGUMENTS; i++)
		memcpy((uint8_t *)&all + abi->arguments[i], &arguments[i], sizeof(*arguments));
	return ptrace(PTRACE_SETREGS, tid, NULL, &all) ? errno : 0;
}
