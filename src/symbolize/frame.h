/* A place in code. It can be named after its process has gone, and on another machine. */
#pragma once

#include "base/macros.h"

enum frame_kind {
	FRAME_NATIVE,    /* in a file that a process ran */
	FRAME_GENERATED, /* in code that has no file, as a JIT compiler makes */
	FRAME_KERNEL,
	FRAME_SCRIPT, /* its `module` is the number of a script's function, and its `offset` a line
		       */
};

/* It has no padding, so it can be a key. */
struct frame {
	uint64_t offset;   /* in the module's file; an address if the code has no file */
	uint32_t module;   /* the symboliser's number for a user module, or 0 */
	uint16_t kind;     /* enum frame_kind */
	uint8_t is_return; /* a return address, which is named by the call before it */
	uint8_t is_near;   /* see struct script_place */
};

static inline struct frame kernel_frame(uint64_t address, bool is_return)
{
	return (struct frame){ address, .kind = FRAME_KERNEL, .is_return = is_return };
}
