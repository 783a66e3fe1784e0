/*
 * Ways to probe the kernel's code. In each, site->number is the address. A site that the kernel
 * refuses is skipped with a warning; it is an error only if no site of a program is left.
 */
#pragma once

#include "probe/site.h"

/* Any instruction. Each site costs a grace period to detach. */
extern const struct mechanism kprobe_mechanism;

/* The return from the function that starts at the address. */
extern const struct mechanism kretprobe_mechanism;

/* The same two for many functions' starts at once, on a kernel with CONFIG_FPROBE. */
extern const struct mechanism kprobe_multi_mechanism;
extern const struct mechanism kretprobe_multi_mechanism;

/* Fails, naming the kernel option, unless this kernel has kprobes. */
MUST_USE struct error *kprobes_available(void);

/*
 * False in a function that is `notrace` or on the kprobe blacklist. It tries, so a yes takes a
 * grace period.
 */
bool kprobe_is_allowed(uint64_t address);

/* Fails if ftrace is switched off, when a probe on a function would attach and never fire. */
MUST_USE struct error *ftrace_check_switch(void);

/* How many firings the kernel has skipped at a link of any kind. Linux tells from 6.7 on. */
uint64_t kprobe_link_missed(int link);

/* Whether the error is about the address, which may be forbidden or in an unloaded module. */
bool kprobe_error_is_refusal(int code);
