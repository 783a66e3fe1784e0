/* Walks a stack in user space, with the code that the kernel runs: see unwind/unwinder.h. */
#pragma once

#include "engine/ustack/script_codes.h"

typedef VEC(struct frame) frame_list;
typedef VEC(uint64_t) address_list;
typedef VEC(struct unwind_mapping) mapping_list;

/* A stack whose two kinds of frame have not been put in order yet. */
struct split_stack {
	frame_list native;
	address_list stack_pointers; /* of the native frames */
	enum unwind_end end;

	struct user_module *runtime; /* NULL if none was met */
	VEC(struct script_frame) script;
	enum script_end script_end;
};

void split_stack_free(struct split_stack *stack);

/* What a walk can see of a thread. */
struct thread_image {
	struct unwind_state state;
	struct process_memory *memory;

	/* The executable mappings. Only the callback, which may give NULL, knows what a `file` is.
	 */
	const mapping_list *mappings;
	struct user_module *(*module_of)(void *context, const struct unwind_mapping *mapping);
	void *context;

	/*
	 * If the thread has run on, these are a copy of its stack and where the stack ends.
	 * `memory` then serves only for what lasts, such as generated code.
	 */
	struct reader stack;
	const bool *is_absent; /* for each chunk of the copy */
	uint64_t stack_start, stack_end;

	/* For script frames; else NULL. Its `load_bias` counts if the stack has a runtime already.
	 */
	const struct script_message *script;
	struct script_codes *codes;
};

/* Appends the frames from the image's state on. */
void host_walk(const struct thread_image *image, struct split_stack *stack);
