/*
 * jstack(): a user stack with the frames of a language runtime in it. See abi/ustack.h first.
 *
 * The unwind table of a file that holds a runtime ends with a runtime_description. If the native
 * walk passes through such a file, that runtime's routine then walks the script frames. Each is the
 * key of a function's code and a position in it. The first time that a key is met, the code's names
 * and line table are sent, so that frames can be named after their process has gone.
 *
 * With a new stack, the script frames and each native frame's stack pointer are sent ahead of the
 * trace message. The engine puts the two kinds in order.
 */
#pragma once

#include "abi/cpython.h"
#include "abi/ustack.h"

enum {
	CODE_OBJECTS = 4,
	SCRIPT_COPY_SIZE = 256,
};

enum runtime_kind {
	RUNTIME_NONE,
	RUNTIME_UNSUPPORTED, /* a version or a build whose frames cannot be read */
	RUNTIME_CPYTHON,
};

struct runtime_description {
	uint64_t kind;
	uint64_t code_delta; /* an instruction's address in the file, less its offset */
	union {
		struct cpython_layout cpython;
	};
};

_Static_assert(sizeof(struct runtime_description) <= UNWIND_MEMORY_REACH, "read in one access");

/* Why a walk of script frames stopped. */
enum script_end {
	SCRIPT_GOING,
	SCRIPT_COMPLETE,
	SCRIPT_FRAME_LIMIT,
	SCRIPT_UNREADABLE, /* or half built */
	SCRIPT_LOST,
	SCRIPT_UNSUPPORTED,
	SCRIPT_NOT_LOADED,
};

struct script_frame {
	uint64_t code;
	int64_t position; /* in bytes of bytecode; negative before the first instruction */

	/* In the outermost frame that a native frame runs: an address in that one. Else 0. */
	uint64_t stack_address;
};

/* The frames follow, innermost first. */
struct script_message {
	struct message head;
	uint64_t runtime; /* the key of its file, or 0 */
	uint32_t count;
	uint32_t end; /* enum script_end */
};

/* It follows the bytes of its objects, each of which starts a new chunk. */
struct code_message {
	struct message head;
	uint64_t key, runtime;
	uint64_t load_bias;
	struct sent_object {
		uint64_t address;
		uint32_t chunks;
		uint32_t size; /* 0 if a page of it was not in memory */
	} objects[CODE_OBJECTS];
};

/* The scratch memory of one call. Script frames follow, then a message with the stack pointers. */
struct script_work {
	struct runtime_description runtime;
	uint64_t load_bias, thread_pointer, capacity, hash;
	uint64_t interpreter, thread, frame, native_frame; /* how far the walk has come */
	uint64_t last_path, last_path_digest;
	uint8_t copy[SCRIPT_COPY_SIZE + sizeof(uint64_t)];
	struct code_message code;
	struct script_message message;
};

#define SCRIPT_FRAME_AT(index) (sizeof(struct script_work) + (index) * sizeof(struct script_frame))
#define STACK_POINTER_AT(frames, index) \
	(SCRIPT_FRAME_AT(frames) + sizeof(struct message) + (index) * sizeof(uint64_t))
#define JSTACK_WORK_SIZE(frames) (USTACK_WORK_SIZE(frames) + STACK_POINTER_AT(frames, (frames) + 1))
