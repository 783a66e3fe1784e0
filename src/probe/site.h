/* Where a probe fires, where its arguments are found there, and how a program is attached. */
#pragma once

#include <linux/bpf.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/vec.h"
#include "types/type.h"

enum {
	MAX_PROBE_ARGUMENTS = 12,
	ARGUMENT_BY_NAME = UINT8_MAX - 1, /* no one argN holds it: see go.h */
	NO_REGISTER = UINT16_MAX,
};

enum location_kind {
	LOCATION_NONE,      /* reads as 0 */
	LOCATION_UNKNOWN,   /* there is a value, but not one that can be had: reading it faults */
	LOCATION_FAULT,     /* the same, with `offset` as its enum fault_kind */
	LOCATION_CONSTANT,  /* `offset` itself */
	LOCATION_TAG,       /* the site's tag */
	LOCATION_CONTEXT,   /* the 8 bytes at `offset` in the program's context */
	LOCATION_VALUE,     /* base + (index << scale) + offset */
	LOCATION_MEMORY,    /* what lies at that address in `space` */
	LOCATION_SYSCALL,   /* argument number `offset` of the current system call */
	LOCATION_KERNEL_PC, /* the interrupted instruction if it is the kernel's, else 0 */
	LOCATION_USER_PC,
	LOCATION_EVENT_FIELD, /* what lies at `offset` in a trace event */
	LOCATION_EVENT_ARRAY, /* its address */
	LOCATION_EVENT_DATA,  /* the address that a __data_loc field leads to */
};

struct location {
	enum location_kind kind;
	enum address_space space;
	int64_t offset;
	uint16_t base, index; /* registers, or NO_REGISTER */
	uint8_t scale;
	uint8_t shift; /* low bits to drop first, as for %ah */
	uint8_t size;  /* bytes that count; 0 means 8 */
	bool is_signed;
	uint8_t address_size;     /* of a program whose addresses are narrower than ours, or 0 */
	bool adds_thread_pointer; /* to the address */
};

/* How a uprobe's instruction is carried out: see attach/emulation.h. */
enum trap_kind {
	TRAP_NONE, /* the site is no uprobe, or its instruction is not known */
	TRAP_STEPPED,
	TRAP_KERNEL_EMULATES,
	TRAP_PROGRAM_EMULATES,            /* unless another program is on the same instruction */
	TRAP_PROGRAM_EMULATES_ARITHMETIC, /* the same, but it leaves the flags as they were */
	TRAP_MOVED,                       /* to an instruction that the kernel emulates */
	TRAP_KIND_COUNT,
};

struct site {
	const struct probe *probe;
	const struct mechanism *mechanism;

	/* Sites share a program only if they agree on the arguments that their clauses read. */
	const struct location *arguments;
	size_t argument_count;
	uint32_t tag; /* travels in the cookie, so it may differ among a program's sites */

	/* It stands for a kernel function's return, but fires with the caller's registers. */
	bool is_after_return;

	bool never_returns;      /* the system call that it enters ends the thread */
	bool is_of_target_alone; /* a uprobe that does not fire in the target's children */

	/* If not NULL, the site is a tail call, and its clauses run later by this mechanism. */
	const struct mechanism *on_return;

	/* A user function's entry, whose order matters beside no other probe's in its prologue. */
	bool may_move;

	/* A copy of a tail call's site at the function's entry: step 2 in abi/tail_call.h. */
	bool precedes_entry;

	enum trap_kind trap; /* the compiler sets it */

	/* If not NULL, it fires only where this holds, as a conditional jump would. */
	const struct condition *condition;

	/* If not 0, a timer runs it every `number` nanoseconds, but it fires only this often. */
	uint64_t period;

	/* What the program is loaded against, if anything. */
	uint32_t btf_id;
	int btf_fd;

	const struct insn_ref *insn; /* the instruction, if its provider has `insns` */
	bool *was_refused; /* if not NULL, the site is optional; set if it cannot be attached */
	bool is_quiet;     /* nothing is said then: its client explains what is missing */

	/* Their meaning is the mechanism's. */
	const char *name;
	uint64_t number;
	const void *detail;
};

typedef VEC(struct site) site_list;

/* Where a firing that waits for a page goes on: see compile/lower/suspend.c. */
struct resume_sites {
	struct site after_fault, at_return;
	struct site prefault; /* right after the firing; no mechanism if it cannot sleep there */
};

enum context_kind {
	CONTEXT_ARGUMENTS, /* an array of words: raw tracepoints, fentry */
	CONTEXT_REGISTERS, /* struct pt_regs: kprobes, uprobes */
	CONTEXT_SAMPLE,    /* struct bpf_perf_event_data, which starts with the registers */
	CONTEXT_EVENT,     /* a trace event */
};

/* How a program learns which of its probes fired. */
enum probe_selector {
	SELECT_NONE, /* it cannot, so each probe gets its own program */
	SELECT_COOKIE,
	SELECT_SYSCALL_ENTRY, /* by site->number, plus SYSCALL_COMPAT_BASE for a 32-bit call */
	SELECT_SYSCALL_RETURN,
	SELECT_PENDING_RETURN, /* by what a tail call has noted: see abi/tail_call.h */
};

enum {
	SYSCALL_COMPAT_BASE = 1024,
	SYSCALL_OTHER = SYSCALL_COMPAT_BASE - 1, /* stands for every number from here up */
};

/* One loaded program and the sites to attach it to. */
struct attachment {
	int program_fd;
	const struct site *const *sites;
	const uint64_t *cookies;
	size_t count;
	const struct options *options;

	/* The mechanism adds descriptors here, on the heap. Closing them must undo everything. */
	VEC(int) links;
};

struct mechanism {
	const char *name;
	enum bpf_prog_type program_type;
	uint32_t attach_type;
	enum context_kind context;
	enum probe_selector selector;
	bool may_sleep;      /* its programs may be sleepable, and can overlap on one CPU */
	bool holds_no_locks; /* it fires in a thread's own context, where task storage is safe */

	/* Routines of bpf/ that the linker adds, if they are named. */
	const char *filter; /* runs first, and ends the firing if it returns 0 */
	const char *cookie; /* takes the place of bpf_get_attach_cookie() */

	/* NULL for BEGIN and END, which the engine runs itself. */
	struct error *(*attach)(struct attachment *attachment);
};
