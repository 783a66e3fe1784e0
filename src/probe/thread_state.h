/* What the kernel keeps of a thread that is not running. Reading it takes no lock and wakes
 * nothing. */
#pragma once

#include <sys/types.h>

#include "probe/probe.h"

enum {
	/* The most that fit on BPF's stack. */
	THREAD_KERNEL_FRAMES = 64,
	THREAD_REGISTER_WORDS = 64,
};

/* It has no padding, so two can be compared whole. */
struct thread_state {
	uint64_t kernel_stack[THREAD_KERNEL_FRAMES]; /* innermost first, without the scheduler */
	struct task_members {
		uint64_t task, start_time;
		uint64_t state, exit_state;
		uint64_t voluntary_switches, forced_switches;
		uint64_t thread_pointer;
		char name[16];
	} members;

	/* A kernel thread has none of these, nor has one that is exiting. */
	uint64_t mm;
	struct mmap_lock_state {
		uint64_t count, owner;
	} mmap_lock;
	uint64_t registers[THREAD_REGISTER_WORDS]; /* its struct pt_regs in user space */
};

struct thread_reader;

/* It takes the privilege to trace. The catalog owns it. */
MUST_USE struct error *thread_reader_of(struct catalog *catalog,
					const struct thread_reader **reader);

/* False if the thread has gone, or after a warning. */
bool thread_state_read(const struct thread_reader *reader, pid_t tid, struct thread_state *state);

/* As in "sleeping". */
const char *thread_state_name(const struct thread_state *state);

/* It is on a CPU, or waits for one. */
static inline bool thread_is_runnable(const struct thread_state *state)
{
	return !state->members.state && !state->members.exit_state;
}

/* This stays the same from when it leaves a CPU until it next does. */
static inline uint64_t thread_switches(const struct thread_state *state)
{
	return state->members.voluntary_switches + state->members.forced_switches;
}

/* Whether reading its process's memory or mappings would have to wait. */
bool thread_memory_is_locked(const struct thread_state *state);
