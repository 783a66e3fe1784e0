#include "engine/ustack/deferred_stack.h"

#include "unwind/unwinder.h"

/* Here a walk, a position in a table and a mapping's file are all plain pointers. */
struct deferred_walk {
	struct unwind_state state;
	struct user_files *files;
	const struct trace_message *message;
	const struct message_parts *parts;
	frame_list *frames;
	address_list *stack_pointers;
};

UNWIND_INLINE struct unwind_state *unwind_state_of(uint64_t walk)
{
	return &((struct deferred_walk *)walk)->state;
}

UNWIND_INLINE const void *unwind_table_bytes(uint64_t position)
{
	return (const void *)position;
}

UNWIND_INLINE uint32_t unwind_load(uint64_t walk, uint64_t slot)
{
	struct deferred_walk *self = (struct deferred_walk *)walk;
	const struct text *stack = &self->parts->bytes;
	struct reader bytes = reader_over(stack->bytes, stack->length, BYTE_ORDER == BIG_ENDIAN);
	uint64_t address = self->state.values[slot], start = self->message->stack_start;

	reader_seek(&bytes, address - start);
	self->state.values[slot] = reader_unsigned(&bytes, self->state.word_size);
	if (!bytes.failed)
		return UNWIND_GOING;
	if (address < start || address >= self->message->stack_end)
		return self->state.by_frame_pointer ? UNWIND_NO_TABLE : UNWIND_NOT_LOADED;
	return stack->length == MAX_CHUNKS * CHUNK_SIZE ? UNWIND_TOO_DEEP : UNWIND_UNREADABLE;
}

static bool enter(struct deferred_walk *walk, const struct unwind_mapping *mapping,
		  uint64_t address)
{
	struct user_file *file = address >= mapping->start && address < mapping->end
					 ? user_files_use(walk->files, mapping->file)
					 : NULL;

	if (!file)
		return false;

	const struct text *table = user_module_table(file->module);

	user_files_load(walk->files, file);
	walk->state.mapping = *mapping;
	walk->state.mapping.file = (uintptr_t)file->module;
	walk->state.mapping.table = table ? (uintptr_t)table->bytes : TABLE_ABSENT;
	return true;
}

UNWIND_INLINE bool unwind_locate(uint64_t walk, uint64_t address)
{
	struct deferred_walk *self = (struct deferred_walk *)walk;

	vec_for_each(mapping, &self->parts->mappings) {
		if (enter(self, mapping, address))
			return true;
	}
	return enter(self, &self->message->state.mapping, address);
}

UNWIND_INLINE void unwind_record(uint64_t walk, uint64_t offset, bool is_return)
{
	struct deferred_walk *self = (struct deferred_walk *)walk;

	vec_push(self->frames,
		 user_frame((struct user_module *)self->state.mapping.file, offset, is_return));
	vec_push(self->stack_pointers, self->state.values[SLOT_SP]);
}

UNWIND_INLINE uint32_t unwind_call_apply(uint64_t walk, uint64_t rule)
{
	return unwind_apply(walk, rule);
}

enum unwind_end deferred_stack_finish(struct user_files *files, const struct trace_message *message,
				      const struct message_parts *parts, frame_list *frames,
				      address_list *stack_pointers)
{
	struct deferred_walk walk = {
		message->state, files, message, parts, frames, stack_pointers
	};
	enum unwind_end end;

	walk.state.mapping = (struct unwind_mapping){ 0 };
	do
		end = unwind_step((uintptr_t)&walk);
	while (end == UNWIND_GOING);
	return end == UNWIND_NOT_CODE && !message->has_all_mappings ? UNWIND_NOT_LOADED : end;
}
