/* A thread that ptrace has stopped. Each call that returns an int gives 0 or an errno. */
#pragma once

#include <sys/types.h>

#include "base/macros.h"

enum {
	MAX_BREAKPOINTS = 4,
	LONGEST_INSTRUCTION = 16,
	INJECTED_ARGUMENTS = 4,

	/* The kernel's own results for a system call that it will restart. */
	ERESTARTSYS = 512,
	ERESTARTNOHAND = 514, /* unless a handler runs, which makes it EINTR */
	ERESTART_RESTARTBLOCK = 516,
};

struct code_bytes {
	uint8_t bytes[LONGEST_INSTRUCTION];
	size_t size;
};

struct syscall_entry {
	uint64_t number, first_argument;
	uint64_t return_address;
};

/* Whether a thread stops right at a breakpoint of perf's, and can be single-stepped from there. */
extern const bool thread_can_use_perf_breakpoints;

/* Fills in the host's struct pt_regs, even for a 32-bit thread. */
MUST_USE int thread_read_registers(pid_t tid, void *registers);
MUST_USE int thread_write_registers(pid_t tid, const void *registers);

/* Replaces the thread's own hardware breakpoints. It may stop at other addresses too. */
MUST_USE int thread_set_breakpoints(pid_t tid, const uint64_t *addresses, size_t count);

/* Makes sure that a breakpoint at the very next instruction will stop the thread. */
void thread_stay(pid_t tid);

/* Removes what a single step of `instruction` has left in the thread's flags or on its stack. */
void thread_end_step(pid_t tid, const struct code_bytes *instruction, bool has_run);

/* Whether the program has itself asked the processor for a trap after each instruction. */
bool thread_steps_itself(pid_t tid);

/*
 * For a stop on the way to signal delivery: whether a system call has just failed with EINTR.
 * `call` is the last that the thread was seen in. Its number is filled in where the kernel still
 * knows it.
 */
bool thread_got_eintr(pid_t tid, struct syscall_entry *call);
MUST_USE int thread_restart_syscall(pid_t tid, const struct syscall_entry *call);

/* The instruction that makes a system call, in a program with words of this size. */
struct code_bytes thread_syscall_instruction(unsigned word_size);

/* Sets the registers for a system call through that instruction, which must lie at `pc`. */
MUST_USE int thread_prepare_syscall(pid_t tid, uint64_t pc, uint64_t number,
				    const uint64_t arguments[INJECTED_ARGUMENTS]);
