/* Puts script frames in their places among the native ones: see abi/jstack.h. */
#pragma once

#include "engine/ustack/host_walk.h"

/* A zeroed one is ready. */
struct mixed_stacks {
	bool hides_interpreter;
	struct script_codes codes;
	bool has_explained_near;
};

/* Makes `native` all of the stack's frames, at most `limit`, and `end` how those end. */
void mixed_stack_merge(struct mixed_stacks *stacks, struct split_stack *stack, size_t limit);
