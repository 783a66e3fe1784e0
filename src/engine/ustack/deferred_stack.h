/* Finishes in user space a walk that the kernel had no table for. */
#pragma once

#include "engine/ustack/user_files.h"

typedef VEC(struct frame) frame_list;

/* What the kernel sent ahead of a message. */
struct message_parts {
	struct text bytes;
	struct text path;
	VEC(struct unwind_mapping) mappings;
};

/* Appends the remaining frames, and has the kernel load each table that was needed. */
enum unwind_end deferred_stack_finish(struct user_files *files, const struct trace_message *message,
				      const struct message_parts *parts, frame_list *frames);
