/*
 * The data that the BPF branch recorders share with the compiler.
 *
 * Each thread has a ring. The software recorder is one program on every recorded instruction, which
 * finds what the instruction will do in a table, by its cookie, and adds that to the ring. Hardware
 * records are copied into the ring all at once. So branches() reads the same thing from both.
 */
#pragma once

#include "abi/branch_history.h"

enum {
	CALLER_SLOTS = 256,
	STACK_ALIGNMENT = 16,
	CONSOLE_FORMAT_SIZE = 128,
	NO_OFFSET = UINT16_MAX,
};

/* base + (index << scale) + displacement, or the word there. Registers are pt_regs offsets. */
struct branch_operand {
	int64_t displacement;
	uint16_t base, index; /* or NO_OFFSET */
	uint8_t scale;
	uint8_t is_loaded;
	uint8_t is_relative; /* the instruction's own address is added too */
};

struct branch_site {
	uint64_t address; /* for a kernel site; that of a user site or an awaited one comes from the
			     pc */
	struct branch_operand target, return_address;

	/* As in struct condition. An instruction that always branches has all of `truth` set. */
	uint64_t truth, flags, counter_mask, counter_value, sign;
	uint16_t counter, rival;

	uint32_t function; /* a nonzero ID of the enclosing function */
	uint8_t kind;      /* enum branch_kind; BRANCH_UNKNOWN if it is probed only as an entry */
	uint8_t word_size;
	uint8_t is_entry, is_jumped_to;
	uint8_t pc_excess;    /* by which the pc is past the instruction */
	uint8_t entry_offset; /* from the function's start */
};

/* The return address that a running function had on entry. */
struct branch_caller {
	uint32_t stack, function;
	uint64_t return_address;
};

struct branch_ring {
	uint64_t owner; /* changes at an exec, and when the task_struct is reused */
	uint64_t total;
	uint64_t is_held, held_pc; /* the ring keeps hardware records of a fault at this pc */

	/* Indexed by stack pointer. Unlike a shadow stack, it survives longjmp() and coroutines. */
	struct branch_caller callers[CALLER_SLOTS];
	struct branch branches[];
};

enum console_line {
	CONSOLE_HEADING,
	CONSOLE_BRANCH, /* one for each enum branch_kind */
	CONSOLE_STRAY = CONSOLE_BRANCH + BRANCH_TRAP + 1,
	CONSOLE_LINES,
};

/* The kernel's addresses of members of its per-CPU `cpu_hw_events`, and of __per_cpu_offset. */
struct lbr_addresses {
	uint64_t count, users, pebs_users;
	uint64_t cpu_offsets;
};

struct branch_setup {
	uint64_t target; /* the pid whose branches are recorded */
	uint64_t pc, sp, flags;
	uint64_t hold_signal; /* sent to the target when it calls execve(); or 0 */
	struct lbr_addresses lbr;
	char console_formats[CONSOLE_LINES][CONSOLE_FORMAT_SIZE];
};

struct hardware_record {
	uint64_t from, to, detail;
};

/* There is one for each CPU. */
struct hardware_snapshot {
	uint64_t serial; /* changes if a thread that preempts the reader takes another snapshot */
	struct hardware_record records[HARDWARE_RECORDS];
};

/*
 * How many records of a snapshot of `size` bytes are this thread's. bpf_get_branch_snapshot()
 * copies the CPU's whole buffer, whose slots past `count` are left from earlier reads, often of
 * another process. If no event needs the records, the kernel reads none and `count` is old too.
 */
static inline __attribute__((always_inline, unused)) uint64_t
valid_hardware_records(int64_t size, uint64_t count, uint32_t users, uint32_t pebs_users)
{
	uint64_t slots = size > 0 ? (uint64_t)size / sizeof(struct hardware_record) : 0;

	if (!users || users == pebs_users)
		return 0;
	return count < slots ? count : slots;
}
