/*
 * Walks CPython's frames. It finds the current thread's state in the interpreters' lists, and then
 * follows the chain of frames. Only the thread itself changes that chain, and it is not running.
 */
#pragma once

#include "unwind/runtime/walk.h"

enum {
	/* pthread_self() is the thread pointer, or on arm64 lies just below it. */
	THREAD_HEADER_SIZE = 4096,
	THREAD_STATE_SIZE = 184,  /* up to the last member that any version needs */
	OWNED_BY_NATIVE_CODE = 3, /* and above: a frame on the C stack that marks an entry */
	REFERENCE_TAG = 1,
	CODE_VERSION = 24, /* from 3.12, co_version lies this far after co_firstlineno */
	DIGEST_SIZE = 160,
};

UNWIND_INLINE bool has_cframes(const struct cpython_layout *layout)
{
	return layout->minor == 11 || layout->minor == 12;
}

/* Looks at one thread's state. It sets `frame` if that is the current thread's and has a frame. */
WALK_ROUTINE uint64_t cpython_seek_thread(uint64_t walk)
{
	struct script_work *s = script_of(walk);
	const struct cpython_layout *layout = &s->runtime.cpython;
	struct cpython_walk *at = &s->at.cpython;

	if (!at->thread) {
		at->interpreter = user_word(
			walk, at->interpreter ? at->interpreter + layout->next_interpreter
					      : s->message.load_bias + layout->interpreters);
		if (!at->interpreter)
			return SCRIPT_COMPLETE;
		at->thread = user_word(walk, at->interpreter + layout->first_thread);
		return SCRIPT_GOING;
	}
	if (!copy_object(walk, at->thread, THREAD_STATE_SIZE))
		return SCRIPT_UNREADABLE;
	at->thread = member(s, layout->next_thread);
	if (s->message.thread_pointer - member(s, layout->thread_id) >= THREAD_HEADER_SIZE)
		return SCRIPT_GOING;
	at->frame = at->native_frame = member(s, layout->innermost);
	if (has_cframes(layout))
		at->frame = user_word(walk, at->native_frame + layout->cframe_frame);
	return SCRIPT_GOING;
}

/* A hash of the start of a str or a bytes, since another may come to have its address. */
WALK_ROUTINE uint64_t cpython_digest(uint64_t walk, uint64_t object, uint64_t header_size)
{
	struct script_work *s = script_of(walk);
	uint64_t start = object + CPYTHON_LENGTH, hash = object;
	uint64_t size = at_most(SMALLEST_PAGE - start % SMALLEST_PAGE, DIGEST_SIZE);

	if (!copy_object(walk, start, size))
		return hash;
	size = at_most(header_size - CPYTHON_LENGTH + member(s, 0), size);
	WALK_LOOP
	for (uint64_t done = 0; done < DIGEST_SIZE && done < size; done += WORD)
		hash = hash_mix(hash, member(s, done));
	return hash;
}

/* With its header. */
WALK_ROUTINE uint64_t cpython_string_size(uint64_t walk, uint64_t string)
{
	const struct cpython_layout *layout = &script_of(walk)->runtime.cpython;
	uint64_t state = user_word(walk, string + CPYTHON_STRING_STATE);
	uint64_t header = CPYTHON_IS_ASCII(state) ? layout->ascii_header : layout->unicode_header;
	uint64_t length = user_word(walk, string + CPYTHON_LENGTH);

	if (!CPYTHON_CHARACTER_SIZE(state))
		return CPYTHON_LONGEST_STRING; /* the engine may be able to read it */
	return at_most(header + length * CPYTHON_CHARACTER_SIZE(state), CPYTHON_LONGEST_STRING);
}

UNWIND_INLINE uint64_t code_header_size(const struct cpython_layout *layout)
{
	return layout->instructions ?: layout->lines + WORD;
}

WALK_ROUTINE uint64_t cpython_introduce(uint64_t walk, uint64_t code, uint64_t key)
{
	struct script_work *s = script_of(walk);
	const struct cpython_layout *layout = &s->runtime.cpython;

	copy_object(walk, code, code_header_size(layout));

	uint64_t name = member(s, layout->name), path = member(s, layout->path);
	uint64_t lines = member(s, layout->lines), size;

	if (!script_read(walk, &size, sizeof(size), lines + CPYTHON_LENGTH))
		size = CPYTHON_LONGEST_LINES;
	script_introduce(s, key, 0, 0);
	set_object(s, CPYTHON_CODE, code, code_header_size(layout));
	set_object(s, CPYTHON_NAME, name, cpython_string_size(walk, name));
	set_object(s, CPYTHON_PATH, path, cpython_string_size(walk, path));
	set_object(s, CPYTHON_LINES, lines,
		   at_most(CPYTHON_BYTES_HEADER + size, CPYTHON_LONGEST_LINES));
	return SCRIPT_GOING;
}

/* 0 if the address is not that of a code object. */
WALK_ROUTINE uint64_t cpython_code_key(uint64_t walk, uint64_t code)
{
	struct script_work *s = script_of(walk);
	const struct cpython_layout *layout = &s->runtime.cpython;
	struct cpython_walk *at = &s->at.cpython;

	if (!copy_object(walk, code, code_header_size(layout)) ||
	    member(s, CPYTHON_TYPE) != s->message.load_bias + layout->code_type)
		return 0;

	uint32_t version = member(s, layout->first_line + CODE_VERSION);
	uint64_t name = member(s, layout->name), path = member(s, layout->path);
	uint64_t lines = member(s, layout->lines);
	uint64_t key = hash_mix(s->message.runtime, (uint32_t)member(s, layout->first_line));

	/* Each subinterpreter counts versions by itself. */
	if (layout->minor > 11 && version)
		return hash_mix(hash_mix(s->message.process_key + key, code), name + version) |
		       HASH_BIT;
	if (at->last_path != path) {
		at->last_path = path;
		at->last_path_digest = cpython_digest(walk, path, layout->ascii_header);
	}
	key = hash_mix(key + at->last_path_digest,
		       cpython_digest(walk, name, layout->ascii_header));
	return hash_mix(key, cpython_digest(walk, lines, CPYTHON_BYTES_HEADER)) | HASH_BIT;
}

UNWIND_INLINE uint64_t frame_member(const struct script_work *s, uint64_t offset)
{
	return window_word(s, s->at.cpython.frame - s->at.cpython.window_start + offset);
}

/* From 3.11, a frame's callers mostly lie just below it, so one read gets several. */
UNWIND_INLINE bool read_frame(uint64_t walk, struct script_work *s)
{
	const struct cpython_layout *layout = &s->runtime.cpython;
	struct cpython_walk *at = &s->at.cpython;
	uint64_t size = (layout->entry_mark ?: layout->position + sizeof(int)) + 1;

	if (at->frame >= at->window_start && at->frame + size <= at->window_end)
		return true;
	at->window_end = at->frame + size;
	at->window_start = read_window(walk, at->frame, at->window_end);
	return at->window_start;
}

UNWIND_INLINE int64_t position_of(const struct script_work *s, uint64_t code)
{
	const struct cpython_layout *layout = &s->runtime.cpython;
	uint64_t word = frame_member(s, layout->position);

	if (layout->instructions)
		return (int64_t)(word - code - layout->instructions);
	return (int64_t)(int32_t)word * (layout->minor == 10 ? 2 : 1);
}

/* Up to 3.10, each frame has a call of the interpreter to itself. */
UNWIND_INLINE uint64_t place_of(uint64_t walk, struct script_work *s, bool is_entry)
{
	const struct cpython_layout *layout = &s->runtime.cpython;
	uint64_t native_frame = s->at.cpython.native_frame;

	if (!is_entry)
		return !layout->entry_mark;
	s->at.cpython.native_frame = user_word(walk, native_frame + layout->cframe_previous);
	s->hash++;
	return native_frame;
}

UNWIND_INLINE void note_entry(uint64_t walk, uint64_t stack_address)
{
	struct script_work *s = script_of(walk);

	if (s->message.count && !script_frame_at(walk, s->message.count - 1)->place)
		script_frame_at(walk, s->message.count - 1)->place = stack_address;
	s->hash++;
}

WALK_ROUTINE uint64_t cpython_step(uint64_t walk)
{
	struct script_work *s = script_of(walk);
	const struct cpython_layout *layout = &s->runtime.cpython;
	struct cpython_walk *at = &s->at.cpython;

	if (!at->frame)
		return cpython_seek_thread(walk);
	if (!read_frame(walk, s))
		return SCRIPT_UNREADABLE;

	uint8_t mark = layout->entry_mark ? frame_member(s, layout->entry_mark) : 0;

	if (layout->minor > 11 && mark >= OWNED_BY_NATIVE_CODE) {
		note_entry(walk, at->frame);
	} else {
		uint64_t code = frame_member(s, layout->code) & ~(uint64_t)REFERENCE_TAG;
		uint64_t key = cpython_code_key(walk, code);

		if (!key)
			return SCRIPT_UNREADABLE;
		if (!script_knows(walk, key))
			return cpython_introduce(walk, code, key);
		if (!script_add(walk, key, position_of(s, code),
				place_of(walk, s, layout->minor == 11 && mark)))
			return SCRIPT_FRAME_LIMIT;
	}
	at->frame = frame_member(s, layout->previous);
	return at->frame ? SCRIPT_GOING : SCRIPT_COMPLETE;
}
