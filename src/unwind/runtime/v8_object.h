/* Reads V8's heap objects, and introduces scripts, functions and code. v8_walk.h finds them. */
#pragma once

#include "unwind/runtime/walk.h"

/* What is the same in every version: offsets, and then values. */
enum {
	MAP_INSTANCE_TYPE = 12,
	ARRAY_LENGTH = 8,
	ARRAY_START = 16,
	STRING_LENGTH = 12,
	STRING_START = 16,  /* or the string that it stands for, or its first part */
	STRING_SECOND = 24, /* or a slice's offset, or an external string's characters */
	SHARED_DATA = 8,
	SHARED_LITERAL_ID = 4, /* after its flags */
	SCRIPT_SOURCE = 8,
	SCRIPT_NAME = 16,
	SCRIPT_LINE_OFFSET = 24,
	SCRIPT_ID = 64,
	SCOPE_LOCAL_COUNT = 24,
	STREAM_CODE = 8,
	WRAPPED_FUNCTION = 8,
	DEOPT_TRANSLATIONS = 0, /* two indices */
	DEOPT_INLINED_COUNT = 1,
	OBJECT_HEADER_SIZE = 96,

	HEAP_OBJECT_TAG = 1,
	WEAK_TAG = 2,
	NO_TYPE = UINT16_MAX,
	FIRST_NON_STRING_TYPE = 128,
	STRING_FORM = 7,
	STRING_IS_INDIRECT = 1, /* in each form that refers to other strings */
	STRING_IS_CONS = 1,
	STRING_IS_EXTERNAL = 2,
	STRING_IS_SLICED = 3,
	STRING_IS_NARROW = 8,
	STRING_IS_UNCACHED = 16,
	STRING_PARTS = 20,
	MOST_INLINE_LOCALS = 74, /* more have their names in one table */
	CODE_KIND_MASK = 15,
};

UNWIND_INLINE int64_t smi_value(uint64_t word)
{
	return (int64_t)word >> 32;
}

UNWIND_INLINE uint64_t field_of(uint64_t walk, uint64_t object, uint64_t offset)
{
	return user_word(walk, object - HEAP_OBJECT_TAG + offset);
}

UNWIND_INLINE uint64_t element_of(uint64_t walk, uint64_t array, uint64_t index)
{
	return field_of(walk, array, ARRAY_START + WORD * index);
}

UNWIND_INLINE bool is_pointer(uint64_t word)
{
	return word % WORD == HEAP_OBJECT_TAG && word > SMALLEST_PAGE && !(word >> 56);
}

UNWIND_INLINE uint64_t type_of_map(uint64_t walk, uint64_t map)
{
	__typeof__(*script_of(walk)->at.v8.maps) *known =
		&script_of(walk)->at.v8.maps[hash_mix(0, map) % V8_KNOWN_MAPS];

	if (known->map != map) {
		uint16_t type;

		known->map = map;
		known->type = script_read(walk, &type, sizeof(type),
					  map - HEAP_OBJECT_TAG + MAP_INSTANCE_TYPE)
				      ? type
				      : NO_TYPE;
	}
	return known->type;
}

/*
 * Copies an object's header, and returns its type. While the collector moves an object, the old
 * copy has the new one's address in place of its map.
 */
WALK_ROUTINE uint64_t v8_open(uint64_t walk, uint64_t object)
{
	if (!is_pointer(object) ||
	    !copy_in_page(walk, object - HEAP_OBJECT_TAG, OBJECT_HEADER_SIZE))
		return NO_TYPE;

	uint64_t map = member(script_of(walk), 0);

	if (map % WORD == 0)
		map = user_word(walk, map);
	return is_pointer(map) ? type_of_map(walk, map) : NO_TYPE;
}

UNWIND_INLINE void push_part(struct v8_walk *at, uint64_t string)
{
	at->parts[at->part_count++ % V8_STRING_DEPTH] = string;
}

/* For the string that has been copied, whose characters lie together. */
UNWIND_INLINE void add_piece(struct script_work *s, uint64_t string, uint64_t type)
{
	struct v8_walk *at = &s->at.v8;
	uint64_t is_wide = !(type & STRING_IS_NARROW), piece = at->next_piece % CODE_OBJECTS;
	uint64_t length = at->slice_length ?: (uint32_t)member(s, STRING_LENGTH);
	uint64_t characters = type & STRING_IS_EXTERNAL ? member(s, STRING_SECOND)
							: string - HEAP_OBJECT_TAG + STRING_START;

	set_object(s, piece, characters + (at->slice_start << is_wide), length << is_wide);
	s->code.objects[at_most(piece, CODE_OBJECTS - 1)].is_wide = is_wide;
	at->next_piece += length != 0;
	at->length_left -= length;
	at->slice_start = at->slice_length = 0;
}

/* Takes apart the next part of a string. Returns whether it could. */
UNWIND_INLINE bool take_part(uint64_t walk, struct script_work *s)
{
	struct v8_walk *at = &s->at.v8;
	uint64_t string = at->parts[--at->part_count % V8_STRING_DEPTH],
		 type = v8_open(walk, string);

	if (type >= FIRST_NON_STRING_TYPE || at->part_count + 2 > V8_STRING_DEPTH)
		return false;
	if (!(type & STRING_IS_INDIRECT)) {
		add_piece(s, string, type);
		return !(type & STRING_IS_UNCACHED);
	}
	if ((type & STRING_FORM) == STRING_IS_CONS) {
		push_part(at, member(s, STRING_SECOND));
	} else if ((type & STRING_FORM) == STRING_IS_SLICED) {
		at->slice_start = smi_value(member(s, STRING_SECOND));
		at->slice_length = (uint32_t)member(s, STRING_LENGTH);
	}
	push_part(at, member(s, STRING_START));
	return true;
}

/* Makes a string's pieces the objects from `first` to `last`. False if it is empty, or no string.
 */
WALK_ROUTINE uint64_t v8_set_string(uint64_t walk, uint64_t first, uint64_t last, uint64_t string)
{
	struct script_work *s = script_of(walk);
	struct v8_walk *at = &s->at.v8;

	if (v8_open(walk, string) >= FIRST_NON_STRING_TYPE || !(uint32_t)member(s, STRING_LENGTH))
		return false;
	at->length_left = (uint32_t)member(s, STRING_LENGTH);
	at->next_piece = first;
	at->part_count = at->slice_start = at->slice_length = 0;
	push_part(at, string);
	WALK_LOOP
	for (int i = 0; i < STRING_PARTS && at->part_count && at->next_piece <= last; i++) {
		if (!take_part(walk, s))
			break;
		if (!at->length_left)
			return true;
	}
	set_object(s, first, 0, 1); /* which cannot be read */
	return true;
}

UNWIND_INLINE bool set_v8_name(uint64_t walk, uint64_t string)
{
	return v8_set_string(walk, V8_NAME, CODE_OBJECTS - 1, string);
}

UNWIND_INLINE void set_byte_array(uint64_t walk, uint64_t which, uint64_t array, uint64_t start)
{
	if (is_pointer(array))
		set_object(script_of(walk), which, array - HEAP_OBJECT_TAG + start,
			   smi_value(field_of(walk, array, ARRAY_LENGTH)));
}

/* A function's SharedFunctionInfo; 0 if it is no function. */
WALK_ROUTINE uint64_t v8_shared_of(uint64_t walk, uint64_t function)
{
	const struct v8_layout *layout = &script_of(walk)->runtime.v8;
	uint64_t shared =
		is_pointer(function) ? field_of(walk, function, layout->function_shared) : 0;

	return v8_open(walk, shared) == layout->shared_type ? shared : 0;
}

/* 0 if the function is built in. Each thread numbers its own scripts, and objects move. */
WALK_ROUTINE uint64_t v8_script_key(uint64_t walk, uint64_t script)
{
	struct script_work *s = script_of(walk);
	struct v8_walk *at = &s->at.v8;

	if (script != at->last_script) {
		uint64_t thread = hash_mix(s->message.process_key, s->message.thread_pointer);

		at->last_script = script;
		at->last_script_key = v8_open(walk, script) == s->runtime.v8.script_type
					      ? hash_mix(thread, member(s, SCRIPT_ID)) | HASH_BIT
					      : 0;
	}
	return at->last_script_key;
}

UNWIND_INLINE void introduce_script(uint64_t walk, struct script_work *s, uint64_t key)
{
	v8_open(walk, s->at.v8.last_script);

	uint64_t source = member(s, SCRIPT_SOURCE), name = member(s, SCRIPT_NAME);

	script_introduce(s, key, V8_SCRIPT, 0)->number =
		(int32_t)smi_value(member(s, SCRIPT_LINE_OFFSET));
	set_v8_name(walk, name);
	v8_set_string(walk, V8_SOURCE, V8_SOURCE, source);
}

/* A ScopeInfo has its locals' names and details, the function's name, a number, and the name that
 * V8 inferred. */
UNWIND_INLINE void set_function_name(uint64_t walk, struct script_work *s, uint64_t name)
{
	if (v8_open(walk, name) != s->runtime.v8.scope_type) {
		set_v8_name(walk, name);
		return;
	}

	uint64_t count = smi_value(member(s, SCOPE_LOCAL_COUNT));
	uint64_t after = s->runtime.v8.scope_locals +
			 WORD * (count + (count > MOST_INLINE_LOCALS ? 1 : count));

	if (!set_v8_name(walk, field_of(walk, name, after)))
		set_v8_name(walk, field_of(walk, name, after + 2 * WORD));
}

/* The function's data is its bytecode, or baseline code that leads to that. */
WALK_ROUTINE uint64_t v8_set_positions(uint64_t walk, uint64_t data)
{
	struct script_work *s = script_of(walk);
	const struct v8_layout *layout = &s->runtime.v8;
	uint64_t type = v8_open(walk, data);

	if (type == layout->code_type)
		type = v8_open(walk, member(s, layout->code_data));
	if (type != layout->bytecode_type)
		return 0;

	uint64_t table = member(s, layout->bytecode_positions);

	/* Until the positions are collected, an oddball stands in. */
	if (v8_open(walk, table) != NO_TYPE && !(uint32_t)member(s, ARRAY_LENGTH))
		set_byte_array(walk, V8_POSITIONS, table, ARRAY_START);
	return 0;
}

/* Returns 0 if it is unreadable, or if it or its script must first be introduced. */
UNWIND_INLINE uint64_t v8_function_key(uint64_t walk, struct script_work *s, uint64_t shared)
{
	const struct v8_layout *layout = &s->runtime.v8;

	if (v8_open(walk, shared) != layout->shared_type)
		return 0;

	uint64_t data = member(s, SHARED_DATA), name = member(s, layout->shared_name);
	uint32_t literal = member(s, layout->shared_flags + SHARED_LITERAL_ID);
	uint64_t script = v8_script_key(walk, member(s, layout->shared_script));
	uint64_t key = (script ? hash_mix(script, literal)
			       : hash_mix(hash_mix(s->message.process_key, shared), name)) |
		       HASH_BIT;

	if (script_knows(walk, key))
		return key;
	if (script && !script_knows(walk, script)) {
		introduce_script(walk, s, script);
		return 0;
	}
	script_introduce(s, key, V8_FUNCTION, script);
	if (literal || !script)
		set_function_name(walk, s, name);
	v8_set_positions(walk, data);
	return 0;
}

/* The function whose key the open frame needs next: one that is inlined in it, or its own. */
WALK_ROUTINE uint64_t v8_inlined_function(uint64_t walk)
{
	struct script_work *s = script_of(walk);
	const struct v8_walk *at = &s->at.v8;

	if (at->kind < V8_OPTIMIZED ||
	    (int64_t)at->inlined_sent >= smi_value(element_of(walk, at->data, DEOPT_INLINED_COUNT)))
		return 0;
	return element_of(walk, element_of(walk, at->data, s->runtime.v8.deopt_literals),
			  at->inlined_sent) &
	       ~(uint64_t)WEAK_TAG;
}

WALK_ROUTINE uint64_t v8_introduce_code(uint64_t walk, uint64_t key, uint64_t function)
{
	struct script_work *s = script_of(walk);
	const struct v8_layout *layout = &s->runtime.v8;
	const struct v8_walk *at = &s->at.v8;

	script_introduce(s, key, at->kind, function)->number = (int32_t)at->inlined_sent;
	if (at->kind == V8_BASELINE) {
		set_byte_array(walk, V8_CODE_LENGTHS, at->positions, ARRAY_START);
		set_byte_array(walk, V8_BYTECODE, at->data, layout->bytecode_start);
		return 0;
	}
	set_object(s, V8_DEOPT_DATA, at->data - HEAP_OBJECT_TAG + ARRAY_START,
		   WORD * smi_value(field_of(walk, at->data, ARRAY_LENGTH)));
	if (at->kind == V8_MAGLEV) {
		set_object(s, V8_SAFEPOINTS, at->start + at->size, at->metadata_size);
		set_byte_array(walk, V8_TRANSLATIONS,
			       element_of(walk, at->data, DEOPT_TRANSLATIONS), ARRAY_START);
	} else {
		set_byte_array(walk, V8_POSITIONS, at->positions, ARRAY_START);
		set_byte_array(walk, V8_INLININGS,
			       element_of(walk, at->data, layout->deopt_inlinings), ARRAY_START);
	}
	return 0;
}

/* The key of the open frame's code. 0 as for v8_function_key(). */
UNWIND_INLINE uint64_t v8_code_key(uint64_t walk, struct script_work *s)
{
	struct v8_walk *at = &s->at.v8;
	uint64_t thread = hash_mix(s->message.process_key, s->message.thread_pointer);
	uint64_t key = hash_mix(hash_mix(thread, at->start), at->compilation + at->size) | HASH_BIT;

	if (at->kind >= V8_OPTIMIZED && script_knows(walk, key))
		return key;

	uint64_t inlined = v8_inlined_function(walk);
	uint64_t function = v8_function_key(walk, s, inlined ?: at->shared);

	if (!function || at->kind == V8_FUNCTION)
		return function;
	if (inlined) {
		script_introduce(s, hash_mix(key, at->inlined_sent++) | HASH_BIT, V8_INLINED,
				 function);
		return 0;
	}
	if (at->kind == V8_BASELINE)
		key = hash_mix(function, at->size) | HASH_BIT;
	return script_knows(walk, key) ? key : v8_introduce_code(walk, key, function);
}
