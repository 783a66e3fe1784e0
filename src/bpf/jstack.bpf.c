/* What jstack() does for every runtime: see abi/jstack.h. d_jstack() is in ustack.bpf.c. */
#include "bpf/jstack.h"

enum {
	MAPPINGS_PER_SEARCH = 64
};

ROUTINE uint64_t jstack_note_runtime(uint64_t script, const struct unwind_mapping *mapping)
{
	struct script_work *s = script_at(script);

	if (s->runtime.kind || !mapping || mapping->table <= TABLE_ABSENT)
		return s->runtime.kind;

	const struct unwind_table *table = table_bytes(mapping->table);

	if (!table->runtime_at)
		return false;
	s->runtime = *(const struct runtime_description *)table_bytes(mapping->table +
								      table->runtime_at);
	s->load_bias = mapping->start - mapping->offset - s->runtime.code_delta;
	s->message.runtime = mapping->file;
	return true;
}

ROUTINE uint64_t jstack_seek_runtime(uint64_t work, uint64_t script)
{
	struct ustack_work *w = work_at(work);

#pragma nounroll
	for (int i = 0; i < MAPPINGS_PER_SEARCH; i++) {
		if ((ustack_next_mapping(work) && jstack_note_runtime(script, &w->found)) ||
		    !w->cursor)
			return false;
	}
	return true;
}

ROUTINE uint64_t jstack_send_chunk(uint64_t script, uint64_t object)
{
	struct code_message *code = &script_at(script)->code;
	struct sent_object *sent = &code->objects[object % CODE_OBJECTS];
	uint64_t done = (uint64_t)sent->chunks * CHUNK_SIZE;

	if (done >= sent->size)
		return false;

	struct bytes_message *message =
		reserve_message(MESSAGE_BYTES, code->head.id, sizeof(*message));

	if (!message || probe_read_user(message->bytes, at_most(sent->size - done, CHUNK_SIZE),
					sent->address + done))
		sent->size = 0;
	if (!message)
		return false;
	ringbuf_submit(message, NO_WAKEUP);
	sent->chunks++;
	return true;
}

INLINE bool send_at(uint64_t place, uint64_t size)
{
	return !ringbuf_output(MAP(unwind_messages), at(place), at_most(size, LINKED(memory_reach)),
			       NO_WAKEUP);
}

ROUTINE uint64_t jstack_send_frames(uint64_t work, uint64_t script)
{
	struct ustack_work *w = work_at(work);
	struct script_work *s = script_at(script);
	uint64_t id = next_serial(), pointers = script + SCRIPT_FRAME_AT(s->capacity);

	if (ring_is_crowded())
		return false;
	w->trace.script = id;
	s->message.head = (struct message){ MESSAGE_SCRIPT, id };
	*(struct message *)at(pointers) = (struct message){ MESSAGE_STACK_POINTERS, id };
	return send_at(script + offsetof(struct script_work, message),
		       sizeof(s->message) + s->message.count * sizeof(struct script_frame)) &&
	       send_at(pointers, sizeof(struct message) + w->trace.state.count * sizeof(uint64_t));
}
