/* Puts script frames in their places among the native ones: see abi/jstack.h. */
#pragma once

#include "engine/ustack/host_walk.h"

/* A zeroed one is ready. */
struct mixed_stacks {
	bool hides_interpreter;
	struct script_codes codes;
	struct map interpreters; /* by module: the pieces of its runtime_instance.interpreter */
	struct map warned;       /* the set of modules */
	bool has_explained_near;
	struct arena arena;
};

void mixed_stacks_free(struct mixed_stacks *stacks);

/* Makes `native` all of the stack's frames, at most `limit`, and `end` how those end. */
void mixed_stack_merge(struct mixed_stacks *stacks, struct split_stack *stack, size_t limit);
