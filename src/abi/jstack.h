/*
 * jstack(): a user stack with the frames of a language runtime in it. See abi/ustack.h first.
 *
 * The unwind table of a file that holds a runtime ends with a runtime_description. A runtime that
 * generates code keeps its frames on the native stack, and steps them when the native walk comes to
 * such code. Any other has a chain of its own, which is walked afterwards if the native walk passed
 * through its file. unwind/runtime/walk.h has the rules for both.
 *
 * A script frame is the key of some code and a position in it. The first time that a key is met,
 * the code's names and line table are sent, so that frames can be named after their process has
 * gone.
 *
 * With a new stack, the script frames and each native frame's stack pointer are sent ahead of the
 * trace message. The engine puts the two kinds in order.
 */
#pragma once

#include "abi/cpython.h"
#include "abi/hotspot.h"
#include "abi/perl.h"
#include "abi/ustack.h"
#include "abi/v8.h"

enum {
	CODE_OBJECTS = 12,
	LARGEST_SENT_OBJECT = 512 * 1024, /* the engine reads a larger one from the process */
	SCRIPT_COPY_SIZE = 512,
	SCRIPT_WINDOW_SIZE = 1024,
};

enum runtime_kind {
	RUNTIME_NONE,
	RUNTIME_UNSUPPORTED, /* a version or a build whose frames cannot be read */
	RUNTIME_CPYTHON,
	RUNTIME_PERL,
	RUNTIME_HOTSPOT, /* this and the rest generate code */
	RUNTIME_V8,
};

struct runtime_description {
	uint64_t kind;
	uint64_t code_delta; /* an instruction's address in the file, less its offset */
	union {
		struct cpython_layout cpython;
		struct perl_layout perl;
		struct hotspot_layout hotspot;
		struct v8_layout v8;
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

/* How a script frame's `place` tells where it goes among the native frames. */
enum script_placement {
	PLACE_BY_INDEX,   /* it is how many native frames are further in */
	PLACE_BY_ADDRESS, /* in the outermost that a native frame runs, it lies in that one; else 0
			   */
	PLACE_BY_CALLS,   /* it is how many calls of the interpreter end between it and the next */
};

struct script_frame {
	uint64_t code; /* 0 if it could not be read */
	int64_t position;
	uint64_t place;
};

/* The frames follow, innermost first. */
struct script_message {
	struct message head;
	uint64_t runtime; /* the key of its file, or 0 */
	uint64_t load_bias;
	uint64_t process_key, thread_pointer;
	struct process_snapshot process; /* only if the native walk is deferred */
	uint32_t count;
	uint32_t end; /* enum script_end */
};

/* It follows the bytes of its objects, each of which starts a new chunk. */
struct code_message {
	struct message head;
	uint64_t key, parent; /* the code with the second key has been sent before; it may be 0 */
	uint64_t runtime, load_bias;
	struct process_snapshot process;
	uint32_t kind; /* each runtime has its own kinds, and its own use for `number` */
	int32_t number;
	struct sent_object {
		uint64_t address;
		uint32_t size;
		uint16_t chunks;  /* too few if a page of it was not in memory */
		uint16_t is_wide; /* it is text of 16-bit characters */
	} objects[CODE_OBJECTS];
};

/* The scratch memory of one call. Script frames follow, then a message with the stack pointers. */
struct script_work {
	struct runtime_description runtime;
	uint64_t capacity, hash;
	uint32_t has_met_generated_code, has_unreadable_frame;
	union {
		struct cpython_walk cpython;
		struct perl_walk perl;
		struct hotspot_walk hotspot;
		struct v8_walk v8;
	} at; /* zeroed when the runtime is found */
	uint8_t copy[SCRIPT_COPY_SIZE + sizeof(uint64_t)];
	uint8_t window[SCRIPT_WINDOW_SIZE + sizeof(uint64_t)];
	uint64_t sending;         /* the number of an object */
	struct code_message code; /* waits to be sent, if it has a key */
	struct script_message message;
};

#define SCRIPT_FRAME_AT(index) (sizeof(struct script_work) + (index) * sizeof(struct script_frame))
#define STACK_POINTER_AT(frames, index) \
	(SCRIPT_FRAME_AT(frames) + sizeof(struct message) + (index) * sizeof(uint64_t))
#define JSTACK_WORK_SIZE(frames) (USTACK_WORK_SIZE(frames) + STACK_POINTER_AT(frames, (frames) + 1))
