/* Makes script frames of HotSpot's methods and stubs. hotspot_walk.h finds them. */
#pragma once

#include "unwind/runtime/walk.h"

enum {
	HAS_LINE_NUMBERS = 1,
	LONGEST_STUB_NAME = 64,
};

UNWIND_INLINE uint64_t short_member(const struct script_work *s, uint64_t offset)
{
	return (uint16_t)member(s, offset);
}

/* Returns its address, or 0. */
UNWIND_INLINE uint64_t copy_const_method(uint64_t walk, uint64_t method)
{
	const struct hotspot_layout *layout = &script_of(walk)->runtime.hotspot;
	uint64_t const_method = user_word(walk, method + layout->const_method);

	return copy_object(walk, const_method, layout->sizeof_const_method) ? const_method : 0;
}

UNWIND_INLINE uint64_t class_name_of(uint64_t walk, uint64_t pool)
{
	const struct hotspot_layout *layout = &script_of(walk)->runtime.hotspot;

	return user_word(walk, user_word(walk, pool + layout->pool_holder) + layout->klass_name);
}

/* Another class may take the memory of one that is unloaded, but a name starts with a random hash.
 */
WALK_ROUTINE uint64_t hotspot_method_key(uint64_t walk, uint64_t method)
{
	struct script_work *s = script_of(walk);
	const struct hotspot_layout *layout = &s->runtime.hotspot;
	struct hotspot_walk *at = &s->at.hotspot;
	uint64_t const_method = copy_const_method(walk, method),
		 pool = member(s, layout->constants);

	if (!const_method)
		return 0;
	if (pool != at->last_pool) {
		uint64_t name = class_name_of(walk, pool), header = user_word(walk, name);

		if (!header)
			return 0;
		at->last_pool = pool;
		at->last_class_digest = hash_mix(name, header >> 16); /* less its reference count */
	}
	return hash_mix(hash_mix(s->message.process_key, const_method),
			at->last_class_digest + short_member(s, layout->name_index)) |
	       HASH_BIT;
}

UNWIND_INLINE void set_symbol(uint64_t walk, uint64_t object, uint64_t symbol)
{
	struct script_work *s = script_of(walk);

	set_object(s, object, symbol + s->runtime.hotspot.symbol_body,
		   (uint16_t)user_word(walk, symbol + s->runtime.hotspot.symbol_length));
}

WALK_ROUTINE uint64_t hotspot_introduce_method(uint64_t walk, uint64_t method, uint64_t key)
{
	struct script_work *s = script_of(walk);
	const struct hotspot_layout *layout = &s->runtime.hotspot;
	uint64_t const_method = copy_const_method(walk, method),
		 pool = member(s, layout->constants);
	uint64_t entries = pool + layout->sizeof_pool;
	uint64_t file = (uint16_t)user_word(walk, pool + layout->source_file_index);
	uint64_t lines = layout->sizeof_const_method + short_member(s, layout->code_size);

	script_introduce(s, key, HOTSPOT_METHOD, 0);
	set_symbol(walk, HOTSPOT_CLASS, class_name_of(walk, pool));
	set_symbol(walk, HOTSPOT_NAME,
		   user_word(walk, entries + WORD * short_member(s, layout->name_index)));
	if (file)
		set_symbol(walk, HOTSPOT_FILE, user_word(walk, entries + WORD * file));
	if (member(s, layout->const_flags) & HAS_LINE_NUMBERS)
		set_object(s, HOTSPOT_LINES, const_method + lines,
			   WORD * int_member(s, layout->const_method_words) - lines);
	return 0;
}

/* Adds the open frame's method or stub, unless it must first be introduced. */
UNWIND_INLINE uint64_t hotspot_add_code(uint64_t walk, struct script_work *s)
{
	const struct hotspot_walk *at = &s->at.hotspot;
	uint64_t key = at->kind == HOTSPOT_METHOD
			       ? hotspot_method_key(walk, at->code)
			       : hash_mix(s->message.process_key, at->code) | HASH_BIT;

	if (!key)
		return UNWIND_HALF_BUILT;
	if (script_knows(walk, key))
		return script_add_generated(walk, key, at->position) ? UNWIND_GOING
								     : UNWIND_FRAME_LIMIT;
	if (at->kind == HOTSPOT_METHOD)
		return hotspot_introduce_method(walk, at->code, key);
	script_introduce(s, key, at->kind, 0);
	if (at->code)
		set_object(s, HOTSPOT_NAME, at->code, LONGEST_STUB_NAME);
	return UNWIND_GOING;
}

/* Makes the next scope of a compiled frame its method. Each scope's sender has inlined it. */
WALK_ROUTINE uint64_t hotspot_enter_scope(uint64_t walk)
{
	struct script_work *s = script_of(walk);
	struct hotspot_walk *at = &s->at.hotspot;
	uint64_t excluded = s->runtime.hotspot.excluded_bytes, used = 0;
	uint32_t sender_method_index[3];

	if (!copy_in_page(walk, at->scopes + at->scope, 3 * WORD))
		return UNWIND_HALF_BUILT;
	for (int i = 0; i < 3; i++) {
		uint64_t integer = hotspot_integer(member(s, used), excluded);

		sender_method_index[i] = integer;
		used += integer >> 32;
	}
	at->scope = sender_method_index[0];
	at->code = user_word(walk, at->metadata + WORD * ((uint64_t)sender_method_index[1] - 1));

	/* The index is stored plus 1, and a synchronized method's entry has -1. */
	at->position = (at->position & HOTSPOT_NEAR) + (sender_method_index[2] ?: 1) - 1;
	return UNWIND_GOING;
}
