/*
 * An exact way to a tracepoint's raw arguments, for kernels whose raw tracepoints can be preempted.
 *
 * A tracepoint with two or more callbacks calls them through __traceiter_NAME(data, arguments...).
 * So two programs that do nothing are attached to it, and the real one is a kprobe on that
 * function. A kprobe is skipped if it interrupts another, so this suits only tracepoints that fire
 * in threads.
 */
#pragma once

#include "probe/probe.h"

/* site->number is the iterator's address, and site->name the tracepoint's name. */
extern const struct mechanism tracepoint_iterator_mechanism;

/* 0 if a raw tracepoint is the better way to this probe, or the only one. */
uint64_t tracepoint_iterator_address(struct catalog *catalog, const char *tracepoint);
