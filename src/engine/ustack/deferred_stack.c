#include "engine/ustack/deferred_stack.h"

static struct user_module *load_module(void *files, const struct unwind_mapping *mapping)
{
	struct user_file *file = user_files_use(files, mapping->file);

	if (!file)
		return NULL;
	user_files_load(files, file);
	return file->module;
}

void deferred_stack_finish(struct user_files *files, const struct trace_message *message,
			   struct message_parts *parts, const struct script_message *script,
			   struct script_codes *codes, struct split_stack *stack)
{
	CLEANUP(process_memory_close)
	struct process_memory memory = { .snapshot = script ? &script->process : NULL };

	/* The list may lack the one that the kernel stopped in. */
	vec_push(&parts->mappings, message->state.mapping);
	host_walk(
		&(struct thread_image){ message->state, &memory, &parts->mappings, load_module,
					files,
					reader_over(parts->bytes.bytes, parts->bytes.length, false),
					parts->is_absent, message->stack_start,
					message->stack_end ?: 1, script, codes },
		stack);
	if (stack->end == UNWIND_NOT_CODE && !message->has_all_mappings)
		stack->end = UNWIND_NOT_LOADED;
}
