/* The value of branches(): a thread's last branches. */
#pragma once

#include <stdint.h>

enum {
	MAX_BRANCH_DEPTH = 4096,
	HARDWARE_RECORDS = 64, /* the most that any processor keeps */
};

enum branch_source {
	BRANCHES_FROM_EITHER, /* only as an option */
	BRANCHES_FROM_HARDWARE,
	BRANCHES_FROM_SOFTWARE,
};

enum branch_kind {
	BRANCH_UNKNOWN,
	BRANCH_CALL,
	BRANCH_RETURN,
	BRANCH_JUMP,
	BRANCH_ENTRY, /* from code that is not recorded; `from` is where it will return to */
	BRANCH_TRAP,  /* into the kernel, or back from it */
};

/* Flags that the software recorder ORs into an enum branch_kind. */
enum {
	BRANCH_KIND_MASK = 0xff,
	BRANCH_HAS_NO_TARGET = 1 << 8, /* the memory that holds it could not be read */
	BRANCH_IS_STRAY = 1 << 9,      /* a return that did not go to `expected` */
};

/* The first three members match struct perf_branch_entry, so hardware records copy directly. */
struct branch {
	uint64_t from, to;
	uint64_t detail;
	uint64_t expected;
};

enum {
	PLACE_OF_FROM,
	PLACE_OF_TO,
	PLACE_OF_EXPECTED,
	PLACES_PER_BRANCH,
};

struct history_entry {
	struct branch branch;

	/* In a process: the addresses as uaddr() gives them, and whether `to` is executable. */
	uint64_t places[PLACES_PER_BRANCH];
	uint64_t reaches_code;
};

struct branch_history {
	uint8_t source; /* enum branch_source */
	uint8_t in_kernel;
	uint8_t at_fault;
	uint16_t count;
	uint16_t depth; /* how many to show: there may be more, to be trimmed */
	uint64_t fault_pc;
	struct history_entry entries[]; /* newest first; zeros follow them */
};

#define HISTORY_SIZE(depth) (sizeof(struct branch_history) + (depth) * sizeof(struct history_entry))

static inline __attribute__((unused)) const char *branch_kind_name(enum branch_kind kind)
{
	static const char *const names[] = { "branch", "call", "return", "jump", "entry", "trap" };

	return names[kind];
}
