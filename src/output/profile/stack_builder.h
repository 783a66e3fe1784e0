/* Names the frames of recorded stacks, and adds them to a profile. */
#pragma once

#include "output/profile/profile.h"
#include "symbolize/user_stack.h"

enum profile_frame_kind profile_kind_of(struct frame frame);

/* A zeroed one with a profile and a symboliser is ready. Push the outermost part first. */
struct stack_builder {
	struct profile *profile;
	struct symbolizer *symbolizer;
	struct map located; /* from a struct frame to its struct profile_location */
	struct kernel_mappings kernel;
	VEC(const struct profile_location *) stack;
	VEC(const struct profile_label *) labels;
};

void stack_builder_free(struct stack_builder *builder);

void stack_builder_push_name(struct stack_builder *builder, enum profile_frame_kind kind,
			     const char *name);

/* `stack` may be NULL. */
void stack_builder_push_user(struct stack_builder *builder, const struct user_stack *stack);

/* The addresses are innermost first, and end at a 0 or at `limit`. */
void stack_builder_push_kernel(struct stack_builder *builder, const uint64_t *addresses,
			       size_t limit, bool starts_with_return);

/* Labels the sample that is being built. An empty or NULL string adds no label. */
void stack_builder_label(struct stack_builder *builder, const char *key, const char *string);
void stack_builder_label_number(struct stack_builder *builder, const char *key, int64_t number);

/* Adds what was pushed as one sample, and starts the next. */
void stack_builder_finish(struct stack_builder *builder, uint64_t weight);
