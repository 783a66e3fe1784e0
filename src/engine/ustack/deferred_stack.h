/* Finishes in user space a walk that the kernel had no table for. */
#pragma once

#include "engine/ustack/host_walk.h"
#include "engine/ustack/user_files.h"

/* What the kernel sent ahead of a message. */
struct message_parts {
	struct text bytes;
	bool is_absent[MAX_CHUNKS]; /* for each chunk of them */
	struct text path;
	mapping_list mappings;
	address_list stack_pointers; /* of the native frames of a jstack() */
};

/*
 * Appends the remaining frames, and has the kernel load each table that they need. `script` is NULL
 * unless it is a jstack().
 */
void deferred_stack_finish(struct user_files *files, const struct trace_message *message,
			   struct message_parts *parts, const struct script_message *script,
			   struct script_codes *codes, struct split_stack *stack);
