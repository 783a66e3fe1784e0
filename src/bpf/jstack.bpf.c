/* jstack(): the kernel's side of unwind/runtime/walk.h. abi/jstack.h has the design. */
#include "bpf/unwinder.h"

#define WALK_ROUTINE ROUTINE
#define WALK_LOOP _Pragma("nounroll")

#include "unwind/runtime/walks.h"

enum {
	MAPPINGS_PER_SEARCH = 64,
	CHUNKS_PER_STEP = 32,
	SCRIPT_STEPS_PER_BATCH = 32,
	SCRIPT_BATCHES = 256, /* so a walk can pass 4,096 threads and still take every frame */
};

UNWIND_INLINE struct script_work *script_of(uint64_t walk)
{
	return at(work_at(walk)->script);
}

UNWIND_INLINE struct script_frame *script_frame_at(uint64_t walk, uint64_t index)
{
	return at(work_at(walk)->script + SCRIPT_FRAME_AT(index));
}

UNWIND_INLINE bool script_read(__attribute__((unused)) uint64_t walk, void *to, uint64_t size,
			       uint64_t address)
{
	return !probe_read_user(to, size, address);
}

UNWIND_INLINE uint64_t script_load(const uint8_t *bytes)
{
	return *(const uint64_t *)bytes;
}

UNWIND_INLINE bool script_knows(__attribute__((unused)) uint64_t walk, uint64_t key)
{
	return is_announced(key);
}

/* Sends the next chunk of the code's objects, or moves on to the next object. */
ROUTINE uint64_t jstack_send_chunk(uint64_t work)
{
	struct script_work *s = script_of(work);
	struct sent_object *sent = &s->code.objects[at_most(s->sending, CODE_OBJECTS - 1)];
	uint64_t done = (uint64_t)sent->chunks * CHUNK_SIZE;
	struct bytes_message *message =
		done < sent->size && sent->size <= LARGEST_SENT_OBJECT
			? reserve_message(MESSAGE_BYTES, s->code.head.id, sizeof(*message))
			: NULL;

	if (!message)
		return ++s->sending;
	if (probe_read_user(message->bytes, at_most(sent->size - done, CHUNK_SIZE),
			    sent->address + done)) {
		ringbuf_discard(message, NO_WAKEUP);
		return ++s->sending;
	}
	ringbuf_submit(message, NO_WAKEUP);
	sent->chunks++;
	return s->sending;
}

/* Sends part of the code that a step has introduced. Returns whether there was room. */
ROUTINE uint64_t jstack_send_code(uint64_t work)
{
	struct script_work *s = script_of(work);
	bool is_whole = true;

	if (!s->code.head.id) {
		if (ring_is_crowded())
			return false;
		s->code.head = (struct message){ MESSAGE_CODE, next_serial() };
		ustack_name_process(work);
		s->code.process = work_at(work)->source.process;
	}
#pragma nounroll
	for (int i = 0; jstack_send_chunk(work) < CODE_OBJECTS; i++) {
		if (i == CHUNKS_PER_STEP)
			return true;
	}

	/* The engine must read the rest while the process lives. */
	for (int i = 0; i < CODE_OBJECTS; i++)
		is_whole &= s->code.objects[i].chunks * CHUNK_SIZE >= s->code.objects[i].size;
	if (ringbuf_output(MAP(unwind_messages), &s->code, sizeof(s->code),
			   is_whole ? ring_wakeup() : FORCE_WAKEUP))
		return false;
	ONCE(*sent_slot(s->code.key)) = s->code.key;
	s->code.key = 0;
	return true;
}

/* Like ustack_steps(), but it notes each frame's stack pointer and steps generated code too. */
ROUTINE uint64_t jstack_stack_steps(uint64_t work)
{
	struct ustack_work *w = work_at(work);
	const struct unwind_state *state = &w->trace.state;
	struct script_work *s = script_of(work);

#pragma nounroll
	for (int i = 0; i < SCRIPT_STEPS_PER_BATCH; i++) {
		*(uint64_t *)at(w->script + STACK_POINTER_AT(w->capacity, state->count)) =
			state->values[SLOT_SP];

		uint64_t end = !s->code.key             ? script_step_generated(work)
			       : jstack_send_code(work) ? UNWIND_GOING
							: UNWIND_LOST;

		if (end == STEP_NATIVE)
			end = ustack_step(work);
		if (end)
			return end;
	}
	return UNWIND_GOING;
}

ROUTINE uint64_t jstack_chain_steps(uint64_t work)
{
#pragma nounroll
	for (int i = 0; i < SCRIPT_STEPS_PER_BATCH; i++) {
		uint64_t end = !script_of(work)->code.key ? script_step_chain(work)
			       : jstack_send_code(work)   ? SCRIPT_GOING
							  : SCRIPT_LOST;

		if (end)
			return end;
	}
	return SCRIPT_GOING;
}

/* Looks through a batch of the process's mappings for a runtime. Returns whether to go on. */
ROUTINE uint64_t jstack_seek_runtime(uint64_t work)
{
	struct ustack_work *w = work_at(work);

#pragma nounroll
	for (int i = 0; i < MAPPINGS_PER_SEARCH; i++) {
		if (ustack_next_mapping(work) && w->source.kind == SOURCE_FILE) {
			if (w->found.table == TABLE_NOT_LOADED)
				script_of(work)->message.end = SCRIPT_NOT_LOADED;
			if (script_take_runtime(work, &w->found))
				return false;
		}
		if (!w->cursor)
			return false;
	}
	return true;
}

/* Returns false if there is none in the files that are loaded, and some are not. */
INLINE bool search_mappings(uint64_t work)
{
	struct script_work *s = script_of(work);

	work_at(work)->cursor = 0;
	s->message.end = SCRIPT_GOING;
#pragma nounroll
	for (int i = 0; i < MAPPING_BATCHES; i++) {
		if (!jstack_seek_runtime(work))
			break;
	}
	return s->runtime.kind || s->message.end != SCRIPT_NOT_LOADED;
}

/* A search takes long, so its answer is kept: for good if it is a runtime, or else for an epoch. */
INLINE bool find_runtime(uint64_t work)
{
	struct ustack_work *w = work_at(work);
	struct script_work *s = script_of(work);
	uint64_t process = s->message.process_key, has_none = hash_mix(process, w->epoch);
	uint64_t *note = &unwind_memory()->runtime_places[process % RUNTIME_PLACES];
	uint64_t place = ONCE(*note);

	if (place == has_none ||
	    (look_up(work, place ^ process) && script_take_runtime(work, &w->found)))
		return true;
	if (!search_mappings(work))
		return false;
	ONCE(*note) = s->runtime.kind ? w->found.start ^ process : has_none;
	return true;
}

/* Returns UNWIND_NOT_LOADED if only the engine can tell whose the generated code is. */
INLINE uint64_t meet_generated_code(uint64_t work)
{
	struct ustack_work *w = work_at(work);
	struct unwind_mapping *mapping = &w->trace.state.mapping;
	bool is_known = script_of(work)->runtime.kind || find_runtime(work);

	if (!is_known || mapping->table != TABLE_NOT_LOADED)
		return is_known ? UNWIND_GOING : UNWIND_NOT_LOADED;
	ustack_name_process(work);
	if (!look_up(work, mapping->start) || !ustack_announce(work))
		return UNWIND_NOT_LOADED;
	mapping->table = TABLE_ABSENT;
	return UNWIND_GOING;
}

INLINE uint64_t walk_stack(uint64_t work)
{
#pragma nounroll
	for (int i = 0; i < SCRIPT_BATCHES; i++) {
		uint64_t end = jstack_stack_steps(work);

		if (end)
			return end;
	}
	return UNWIND_FRAME_LIMIT;
}

INLINE uint64_t walk_chain(uint64_t work)
{
#pragma nounroll
	for (int i = 0; i < SCRIPT_BATCHES; i++) {
		uint64_t end = jstack_chain_steps(work);

		if (end)
			return end;
	}
	return SCRIPT_UNREADABLE;
}

INLINE bool send_at(uint64_t place, uint64_t size)
{
	return !ringbuf_output(MAP(unwind_messages), at(place), at_most(size, LINKED(memory_reach)),
			       NO_WAKEUP);
}

/* Sends the script frames and the stack pointers, and names them in the trace message. */
ROUTINE uint64_t jstack_send_frames(uint64_t work)
{
	struct ustack_work *w = work_at(work);
	struct script_work *s = script_of(work);
	uint64_t id = next_serial(), pointers = w->script + SCRIPT_FRAME_AT(s->capacity);

	if (ring_is_crowded())
		return false;
	w->trace.script = id;
	s->message.head = (struct message){ MESSAGE_SCRIPT, id };
	*(struct message *)at(pointers) = (struct message){ MESSAGE_STACK_POINTERS, id };
	return send_at(w->script + offsetof(struct script_work, message),
		       sizeof(s->message) + s->message.count * sizeof(struct script_frame)) &&
	       send_at(pointers, sizeof(struct message) + w->trace.state.count * sizeof(uint64_t));
}

INLINE uint64_t send_new(uint64_t work, uint64_t end)
{
	struct ustack_work *w = work_at(work);
	struct script_work *s = script_of(work);

	if (end == UNWIND_NOT_LOADED) {
		look_up(work, w->trace.state.mapping.start); /* as defer() expects */
		ustack_name_process(work);
		s->message.process = w->source.process;
	}
	if ((s->runtime.kind || end == UNWIND_NOT_LOADED) && !jstack_send_frames(work))
		return TRACE_LOST;
	return (end == UNWIND_NOT_LOADED ? defer(work) : 0) ?: send_finished(work, end);
}

ROUTINE uint64_t d_jstack(uint64_t work, uint64_t frames, uint64_t thread_pointer)
{
	struct ustack_work *w = work_at(work);

	if (!ustack_begin(work, frames, frames, FORM_STACK))
		return TRACE_EMPTY;
	w->script = work + USTACK_WORK_SIZE(frames);

	struct script_work *s = script_of(work);

	s->runtime.kind = s->message.runtime = s->message.count = s->code.key = s->hash = 0;
	s->has_met_generated_code = s->has_unreadable_frame = false;
	s->capacity = frames;
	s->message.thread_pointer = thread_pointer;
	s->message.process_key = process_key(w);

	uint64_t end = walk_stack(work);

	if (end == STEP_FIND_RUNTIME)
		end = meet_generated_code(work) ?: walk_stack(work);

	/* A walk that the engine must finish may not have come to the runtime. */
	if (end == UNWIND_NOT_LOADED && !s->runtime.kind && !s->has_met_generated_code)
		search_mappings(work);
	if (is_outdated(work))
		return TRACE_LOST;
	s->code.key = 0;
	s->message.end = walk_chain(work);
	if (s->message.end > SCRIPT_FRAME_LIMIT || s->has_unreadable_frame || end >= UNWIND_LOST)
		count_drop(DROP_SCRIPT);
	w->hash = hash_mix(hash_mix(w->hash, s->hash), s->message.end);
	return end != UNWIND_NOT_LOADED && is_announced(finished_hash(w, end))
		       ? finished_hash(w, end)
		       : send_new(work, end);
}
