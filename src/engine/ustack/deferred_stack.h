/* Finishes in user space a walk that the kernel had no table for. */
#pragma once

#include "engine/ustack/user_files.h"

typedef VEC(struct frame) frame_list;
typedef VEC(uint64_t) address_list;

/* What the kernel sent ahead of a message. */
struct message_parts {
	struct text bytes;
	struct text path;
	VEC(struct unwind_mapping) mappings;
	address_list stack_pointers; /* of the native frames of a jstack() */
};

/* Appends the remaining frames and their stack pointers. Has the kernel load each table it needs.
 */
enum unwind_end deferred_stack_finish(struct user_files *files, const struct trace_message *message,
				      const struct message_parts *parts, frame_list *frames,
				      address_list *stack_pointers);
