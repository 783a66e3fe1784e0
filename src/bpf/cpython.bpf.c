/*
 * Walks CPython's frames. It finds the current thread's state in the interpreters' lists, and then
 * follows the chain of frames. Only the thread itself changes that chain, and it is not running.
 */
#include "bpf/jstack.h"

enum {
	/* pthread_self() is the thread pointer, or on arm64 lies just below it. */
	THREAD_HEADER_SIZE = 4096,
	THREAD_STATE_SIZE = 184,  /* up to the last member that any version needs */
	OWNED_BY_NATIVE_CODE = 3, /* and above: a frame on the C stack that marks an entry */
	REFERENCE_TAG = 1,
	DIGEST_WORDS = 20,
};

INLINE uint64_t user_word(uint64_t address)
{
	uint64_t word = 0;

	probe_read_user(&word, sizeof(word), address);
	return word;
}

INLINE bool copy_object(struct script_work *s, uint64_t address, uint64_t size)
{
	return !probe_read_user(s->copy, at_most(size, SCRIPT_COPY_SIZE), address);
}

INLINE uint64_t member(const struct script_work *s, uint64_t offset)
{
	return *(const uint64_t *)&s->copy[offset % SCRIPT_COPY_SIZE];
}

INLINE bool has_cframes(const struct cpython_layout *layout)
{
	return layout->minor == 11 || layout->minor == 12;
}

/* Looks at one thread's state. It sets `frame` if that is the current thread's and has a frame. */
ROUTINE uint64_t cpython_seek_thread(uint64_t script)
{
	struct script_work *s = script_at(script);
	const struct cpython_layout *layout = &s->runtime.cpython;

	if (!s->thread) {
		s->interpreter =
			user_word(s->interpreter ? s->interpreter + layout->next_interpreter
						 : s->load_bias + layout->interpreters);
		if (!s->interpreter)
			return SCRIPT_COMPLETE;
		s->thread = user_word(s->interpreter + layout->first_thread);
		return SCRIPT_GOING;
	}
	if (!copy_object(s, s->thread, THREAD_STATE_SIZE))
		return SCRIPT_UNREADABLE;
	s->thread = member(s, layout->next_thread);
	if (s->thread_pointer - member(s, layout->thread_id) >= THREAD_HEADER_SIZE)
		return SCRIPT_GOING;
	s->frame = s->native_frame = member(s, layout->innermost);
	if (has_cframes(layout))
		s->frame = user_word(s->native_frame + layout->cframe_frame);
	return SCRIPT_GOING;
}

/* A hash of the start of a str or a bytes, since another may come to have its address. */
ROUTINE uint64_t cpython_digest(uint64_t script, uint64_t object, uint64_t header_size)
{
	struct script_work *s = script_at(script);
	uint64_t start = object + CPYTHON_LENGTH, hash = object;
	uint64_t size = at_most(SMALLEST_PAGE - start % SMALLEST_PAGE, DIGEST_WORDS * sizeof(hash));

	if (!copy_object(s, start, size))
		return hash;
	size = at_most(header_size - CPYTHON_LENGTH + member(s, 0), size);
#pragma nounroll
	for (uint64_t done = 0; done < DIGEST_WORDS * sizeof(hash) && done < size;
	     done += sizeof(hash))
		hash = hash_mix(hash, member(s, done));
	return hash;
}

/* With its header. 0 if it cannot be read. */
ROUTINE uint64_t cpython_string_size(uint64_t script, uint64_t string)
{
	const struct cpython_layout *layout = &script_at(script)->runtime.cpython;
	uint64_t state = user_word(string + CPYTHON_STRING_STATE);
	uint64_t header = CPYTHON_IS_ASCII(state) ? layout->ascii_header : layout->unicode_header;

	if (!CPYTHON_CHARACTER_SIZE(state))
		return 0;
	return at_most(header + user_word(string + CPYTHON_LENGTH) * CPYTHON_CHARACTER_SIZE(state),
		       CPYTHON_LONGEST_STRING);
}

/* Sends the objects whose addresses are in `code`. Returns whether there was room. */
ROUTINE uint64_t cpython_announce(uint64_t script, uint64_t key)
{
	struct script_work *s = script_at(script);
	struct sent_object *objects = s->code.objects;
	uint64_t lines = user_word(objects[CPYTHON_LINES].address + CPYTHON_LENGTH);

	if (ring_is_crowded())
		return false;
	s->code.head = (struct message){ MESSAGE_CODE, next_serial() };
	s->code.key = key;
	s->code.runtime = s->message.runtime;
	s->code.load_bias = s->load_bias;
	objects[CPYTHON_NAME].size = cpython_string_size(script, objects[CPYTHON_NAME].address);
	objects[CPYTHON_PATH].size = cpython_string_size(script, objects[CPYTHON_PATH].address);
	objects[CPYTHON_LINES].size = at_most(CPYTHON_BYTES_HEADER + lines, CPYTHON_LONGEST_LINES);
	for (int object = 0; object < CODE_OBJECTS; object++)
		objects[object].chunks = 0;
	for (int object = 0; object < CPYTHON_LINES; object++)
		jstack_send_chunk(script, object);
#pragma nounroll
	for (int i = 0; i < CPYTHON_LONGEST_LINES / CHUNK_SIZE; i++) {
		if (!jstack_send_chunk(script, CPYTHON_LINES))
			break;
	}
	if (ringbuf_output(MAP(unwind_messages), &s->code, sizeof(s->code), ring_wakeup()))
		return false;
	ONCE(*sent_slot(key)) = key;
	return true;
}

/* Notes the code's objects in `code`. Returns 0 if the address is not that of a code object. */
ROUTINE uint64_t cpython_code_key(uint64_t script, uint64_t code)
{
	struct script_work *s = script_at(script);
	const struct cpython_layout *layout = &s->runtime.cpython;
	struct sent_object *objects = s->code.objects;
	uint64_t size = layout->instructions ?: layout->lines + sizeof(uint64_t);

	if (!copy_object(s, code, size) ||
	    member(s, CPYTHON_TYPE) != s->load_bias + layout->code_type)
		return 0;
	objects[CPYTHON_CODE].address = code;
	objects[CPYTHON_CODE].size = size;
	objects[CPYTHON_NAME].address = member(s, layout->name);
	objects[CPYTHON_PATH].address = member(s, layout->path);
	objects[CPYTHON_LINES].address = member(s, layout->lines);

	uint64_t key = hash_mix(s->message.runtime, (uint32_t)member(s, layout->first_line));

	if (s->last_path != objects[CPYTHON_PATH].address) {
		s->last_path = objects[CPYTHON_PATH].address;
		s->last_path_digest = cpython_digest(script, s->last_path, layout->ascii_header);
	}
	key = hash_mix(key, s->last_path_digest);
	key = hash_mix(key,
		       cpython_digest(script, objects[CPYTHON_NAME].address, layout->ascii_header));
	return hash_mix(key, cpython_digest(script, objects[CPYTHON_LINES].address,
					    CPYTHON_BYTES_HEADER)) |
	       HASH_BIT;
}

INLINE int64_t position_of(const struct script_work *s, uint64_t code)
{
	const struct cpython_layout *layout = &s->runtime.cpython;
	uint64_t word = member(s, layout->position);

	if (layout->instructions)
		return (int64_t)(word - code - layout->instructions);
	return (int64_t)(int32_t)word * (layout->minor == 10 ? 2 : 1);
}

/* Takes the frame that has been copied. Up to 3.10, nothing tells which native frame runs it. */
ROUTINE uint64_t cpython_take_frame(uint64_t script, uint64_t is_entry)
{
	struct script_work *s = script_at(script);
	const struct cpython_layout *layout = &s->runtime.cpython;
	uint64_t code = member(s, layout->code) & ~(uint64_t)REFERENCE_TAG;
	struct script_frame frame = { .position = position_of(s, code) };

	if (s->message.count >= s->capacity)
		return SCRIPT_FRAME_LIMIT;
	frame.code = cpython_code_key(script, code);
	if (!frame.code)
		return SCRIPT_UNREADABLE;
	if (!is_announced(frame.code) && !cpython_announce(script, frame.code))
		return SCRIPT_LOST;
	if (is_entry) {
		frame.stack_address = s->native_frame;
		s->native_frame = user_word(s->native_frame + layout->cframe_previous);
	}
	*script_frame_at(script, s->message.count++) = frame;
	s->hash = hash_mix(hash_mix(s->hash, frame.code), frame.position);
	return SCRIPT_GOING;
}

INLINE void note_entry(uint64_t script, uint64_t stack_address)
{
	struct script_work *s = script_at(script);
	struct script_frame *inner = script_frame_at(script, s->message.count - 1);

	if (s->message.count && !inner->stack_address)
		inner->stack_address = stack_address;
	s->hash = hash_mix(s->hash, true);
}

INLINE uint64_t step(uint64_t script)
{
	struct script_work *s = script_at(script);
	const struct cpython_layout *layout = &s->runtime.cpython;
	uint64_t frame = s->frame, end = SCRIPT_GOING;

	if (!frame)
		return cpython_seek_thread(script);
	if (!copy_object(s, frame, (layout->entry_mark ?: layout->position + sizeof(int)) + 1))
		return SCRIPT_UNREADABLE;

	uint8_t mark = layout->entry_mark ? member(s, layout->entry_mark) : 0;

	s->frame = member(s, layout->previous);
	if (layout->minor > 11 && mark >= OWNED_BY_NATIVE_CODE)
		note_entry(script, frame);
	else
		end = cpython_take_frame(script, layout->minor == 11 && mark);
	return end ?: s->frame ? SCRIPT_GOING : SCRIPT_COMPLETE;
}

ROUTINE uint64_t cpython_steps(uint64_t script)
{
#pragma nounroll
	for (int i = 0; i < SCRIPT_STEPS_PER_BATCH; i++) {
		uint64_t end = step(script);

		if (end)
			return end;
	}
	return SCRIPT_GOING;
}
