/* The engine's side of abi/jstack.h: it puts script frames in their places among the native ones.
 */
#pragma once

#include "abi/jstack.h"
#include "engine/ustack/deferred_stack.h"

/* A zeroed one is ready, once it has its `files`. */
struct mixed_stacks {
	struct user_files *files;
	bool hides_interpreter;
	struct map codes;        /* struct script_code by key */
	struct map interpreters; /* by module: the pieces of its runtime_instance.interpreter */
	struct map warned;       /* the set of modules */
	struct arena arena;
};

void mixed_stacks_free(struct mixed_stacks *stacks);

void mixed_stacks_take_code(struct mixed_stacks *stacks, const struct code_message *message,
			    const struct text *bytes);

/*
 * Adds the script frames of `parts` to the native ones, of which `parts` has the stack pointers.
 * `end` is how the native walk ended. Returns how the mixed stack does.
 */
enum unwind_end mixed_stack_merge(struct mixed_stacks *stacks, const struct message_parts *parts,
				  enum unwind_end end, size_t limit, frame_list *frames);
