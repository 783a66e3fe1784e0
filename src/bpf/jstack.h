/* Shared by the routines of jstack(). `script` is the place of a script_work. */
#pragma once

#include "abi/jstack.h"
#include "bpf/ustack.h"

enum {
	SCRIPT_STEPS_PER_BATCH = 64,
	SCRIPT_BATCHES = 128, /* so a walk can pass 4,096 threads and still take every frame */
};

INLINE struct script_work *script_at(uint64_t script)
{
	return at(script);
}

INLINE struct script_frame *script_frame_at(uint64_t script, uint64_t index)
{
	return at(script + SCRIPT_FRAME_AT(index));
}

/* Takes the runtime from a mapping, unless one is known. Returns whether one is now. */
uint64_t jstack_note_runtime(uint64_t script, const struct unwind_mapping *mapping);

/* Looks through a batch of the process's mappings for a runtime. Returns whether to go on. */
uint64_t jstack_seek_runtime(uint64_t work, uint64_t script);

/* Sends the next chunk of the object with this number in `code`. False if it is done, or failed. */
uint64_t jstack_send_chunk(uint64_t script, uint64_t object);

/* Sends the script frames and the stack pointers, and names them in the trace message. */
uint64_t jstack_send_frames(uint64_t work, uint64_t script);

/* One for each runtime: takes a batch of steps, and returns an enum script_end. */
uint64_t cpython_steps(uint64_t script);

INLINE uint64_t runtime_steps(uint64_t script)
{
	switch (script_at(script)->runtime.kind) {
	case RUNTIME_NONE:
		return SCRIPT_COMPLETE;
	case RUNTIME_CPYTHON:
		return cpython_steps(script);
	default:
		return SCRIPT_UNSUPPORTED;
	}
}
