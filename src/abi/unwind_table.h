/*
 * The compact unwind table, and the state of a stack walk.
 *
 * A table covers one file by offset, so all processes share it. It is one run of bytes:
 *
 *	header | index: a u32 for each 256 bytes of code, and one more | rows | rules
 *
 * The index counts the rows before its part of the code. A row is a u32: the low 8 bits of the
 * offset where it starts, above the number of its rule. A file has few distinct rules.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "arch/frame_chain.h"

#define UNWIND_INLINE static inline __attribute__((always_inline, unused))

/* The unwinder's registers. The first four are recovered in each frame, the rest in frame 0. */
enum unwind_slot {
	SLOT_PC,
	SLOT_SP,
	SLOT_FP,
	SLOT_SECOND_FP,
	SLOT_CFA,
	SLOT_UNKNOWN,
	SLOT_SAVED, /* from here on, a copy of struct pt_regs */

	FOLLOWED_SLOTS = SLOT_CFA,
	UNWIND_SLOTS = 64,
};

enum {
	UNWIND_BUCKET_BITS = 8,
	UNWIND_RULE_BITS = 24,
	UNWIND_ROW_HINTS = 512,
};

/* slot + offset, or the word at that address. */
struct unwind_source {
	int32_t offset;
	uint16_t slot;
	uint16_t is_in_memory;
};

enum unwind_rule_kind {
	RULE_NONE,          /* no table, and no sign of a frame pointer */
	RULE_FRAME_POINTER, /* no table */
	RULE_UNSUPPORTED,
	RULE_OUTERMOST,
	RULE_CALL,
	RULE_PLAIN, /* a call whose frame is a fixed distance from the stack pointer, as most are */
	RULE_SIGNAL, /* the next frame was interrupted, not left by a call */
};

struct unwind_rule {
	uint32_t kind;
	int32_t cfa_addend; /* added last */
	struct unwind_source cfa;
	struct unwind_source caller[FOLLOWED_SLOTS];
};

struct unwind_table {
	uint64_t first_offset;
	uint64_t bucket_count;
	uint64_t rows_at, rules_at; /* bytes from this header */
	uint64_t runtime_at;        /* likewise: see abi/jstack.h; or 0 */

	/* The longest run of code that has no call-frame information. */
	uint64_t bare_offset, bare_size;
};

/* Why a walk stopped. */
enum unwind_end {
	UNWIND_GOING,
	UNWIND_COMPLETE,
	UNWIND_FRAME_LIMIT,
	UNWIND_NO_TABLE,
	UNWIND_UNSUPPORTED,
	UNWIND_UNREADABLE,
	UNWIND_NOT_CODE,
	UNWIND_TOO_DEEP,   /* past the part of the stack that was sent to user space */
	UNWIND_NOT_LOADED, /* the kernel does not have the file's table yet */
	UNWIND_LOST,
	UNWIND_HALF_BUILT,   /* a frame of generated code */
	UNWIND_CONTINUATION, /* the rest of a virtual thread is not on the stack */
	UNWIND_LOCKED,       /* another thread holds the lock on the process's mappings */
};

/* Special values of unwind_mapping.table, which is otherwise an offset in struct unwind_memory. */
enum {
	TABLE_NOT_LOADED,
	TABLE_ABSENT,
};

struct unwind_mapping {
	uint64_t start, end;
	uint64_t offset; /* of `start` in the file, or `start` itself if there is no file */
	uint64_t file;   /* identifies the file or the process; opaque to the unwinder */
	uint64_t table;
};

enum slot_status {
	SLOT_IS_LOST,
	SLOT_IS_KNOWN,
	SLOT_IS_IN_MEMORY, /* `values` has its address: it is read only if it is needed */
};

struct unwind_state {
	uint64_t values[UNWIND_SLOTS];
	uint64_t next_values[FOLLOWED_SLOTS];
	uint8_t status[UNWIND_SLOTS];
	uint8_t next_status[FOLLOWED_SLOTS];
	uint64_t pc_mask; /* strips pointer authentication bits from a return address */
	uint8_t word_size;
	uint8_t chain; /* enum frame_chain */
	uint8_t is_innermost;
	uint8_t is_return;        /* the pc follows a call */
	uint8_t by_frame_pointer; /* this frame was found without a table */
	uint32_t count, limit;    /* of frames */
	struct unwind_mapping mapping;
};
