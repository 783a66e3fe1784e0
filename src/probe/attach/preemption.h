/*
 * Feature tests for kernel preemption, which decides what kind of attachment is exact.
 *
 * The kernel has two guards against recursion, each a counter for each CPU:
 *
 *   - Every raw tracepoint or fentry program has its own. If a thread is preempted inside such a
 *     program, every other thread's firing on that CPU is skipped until it runs again.
 *   - Kprobes, trace events and perf samples share one, bpf_prog_active. They run with preemption
 *     off, so only a firing that interrupts another is skipped.
 *
 * Uprobes have no guard. docs/reliability.md has what follows for each kernel.
 */
#pragma once

#include "probe/probe.h"

/* Whether a thread can lose its CPU anywhere in kernel code. True if that cannot be found out. */
bool kernel_preempts(struct catalog *catalog);

bool raw_tracepoints_are_preemptible(struct catalog *catalog);

/* False if a thread's own storage can seem to be missing because of what another is doing. */
bool task_storage_is_exact(struct catalog *catalog);

bool kernel_is_preempt_rt(void);
