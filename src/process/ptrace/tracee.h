/* The process that a debugger holds: its memory, and the state of its threads as /proc gives it. */
#pragma once

#include <signal.h>

#include "arch/decoder.h"
#include "arch/thread.h"
#include "base/error.h"

enum {
	SYSCALL_STOP = SIGTRAP | 0x80, /* the signal of a stop at a system call */
};

struct tracee {
	pid_t pid;
	int memory;
	const struct decoder *decoder;
};

/* Sets of signals, as one thread sees them. */
struct signal_state {
	uint64_t pending, ignored, caught;
	uint64_t blocked; /* in ppoll() and the like, that call's own mask */
};

static inline uint64_t signal_bit(int signal)
{
	return UINT64_C(1) << (signal - 1);
}

MUST_USE struct error *tracee_open(struct tracee *tracee, pid_t pid, const struct decoder *decoder);
void tracee_close(struct tracee *tracee);

/* As many bytes as can be read. */
struct code_bytes tracee_code_at(const struct tracee *tracee, uint64_t address);

/* "" for a number that is not known. */
const char *tracee_syscall_name(const struct tracee *tracee, uint64_t number);
uint64_t tracee_syscall_number(const struct tracee *tracee, const char *name);

/* Each of these gives zeros for a thread that has gone. */

uint64_t tracee_pc(pid_t tid);
uint64_t tracee_sp(pid_t tid);
struct signal_state tracee_signals(pid_t tid);
bool tracee_has_seccomp(pid_t tid);

/* The system call in which a thread is asleep. It need not be stopped. */
struct syscall_entry tracee_sleeping_call(pid_t tid);
