/*
 * Steps the frames of HotSpot's generated code on x86-64: the interpreter's, compiled methods' and
 * stubs'. Only the first have a frame pointer; the size of the others is in their CodeBlob.
 *
 * An interrupted frame may be half built, which is told from its instructions. A compiled frame
 * that has called Java code must then be found exactly at a safepoint, so a wrong step is caught.
 */
#pragma once

#include "unwind/runtime/hotspot_method.h"

enum {
	/* An interpreted frame, as it is copied: its fixed part, then what the call pushed. */
	INTERPRETED_BCP = 1 * WORD,
	INTERPRETED_METHOD = 6 * WORD,
	INTERPRETED_LAST_SP = 7 * WORD, /* 0 unless it has called a method */
	INTERPRETED_SENDER_SP = 8 * WORD,
	INTERPRETED_FP = 9 * WORD,
	INTERPRETED_RETURN = 10 * WORD,

	FREE_SEGMENT = 0xff,
	SEGMENT_HOPS = 64,
	PC_DESC_SIZE = 16,
	PC_DESC_SEARCHES = 20,
	LONGEST_PROLOGUE = 64,

	/* In bytes. */
	LARGEST_ARGUMENTS = 128,
	LARGEST_LOCALS = 4096,
	LARGEST_STUB_FRAME = 4096,

	/* Instructions, as little-endian numbers. */
	PUSH_RBP = 0x55,
	POP_RBP = 0x5d,
	RETURN = 0xc3,
	SUBTRACT_FROM_RSP = 0xec8148, /* with SHORT_IMMEDIATE, it takes one byte */
	SHORT_IMMEDIATE = 0x000200,
	POLL_FAR = 0xa73b49, /* cmp rsp, [r15 + a 32-bit offset] */
	POLL_NEAR = 0x673b49,
	JUMP_IF_ABOVE = 0x870f,
	POP_R13 = 0x5d41,
	RSP_FROM_RBX = 0xe38b48,
	JUMP_TO_R13 = 0xe5ff41,
	THREE_BYTES = 0xffffff,
};

WALK_ROUTINE uint64_t hotspot_find_heaps(uint64_t walk)
{
	struct script_work *s = script_of(walk);
	const struct hotspot_layout *layout = &s->runtime.hotspot;
	struct hotspot_walk *at = &s->at.hotspot;
	uint64_t bias = s->message.load_bias, array = user_word(walk, bias + layout->heaps);
	uint64_t heaps = user_word(walk, array + layout->array_data);
	uint64_t queue = user_word(walk, bias + layout->interpreter);
	uint32_t count = user_word(walk, array + layout->array_length);

	at->interpreter = user_word(walk, queue + layout->queue_buffer);
	at->interpreter_size = (uint32_t)user_word(walk, queue + layout->queue_size);
	at->call_stub_return = user_word(walk, bias + layout->call_stub_return);
	WALK_LOOP
	for (uint32_t i = 0; i < HOTSPOT_HEAPS && i < count; i++) {
		copy_object(walk, user_word(walk, heaps + i * (uint64_t)WORD),
			    layout->heap_segment_shift + sizeof(int));

		uint64_t low = member(s, layout->heap_memory + layout->space_low);

		at->heaps[i] = (struct hotspot_heap){
			low,
			member(s, layout->heap_memory + layout->space_high) - low,
			member(s, layout->heap_segment_map + layout->space_low),
			member(s, layout->heap_segment_shift) % 32,
		};
	}
	return 0;
}

/* The number of the code heap that holds an address, plus 1; or 0. */
WALK_ROUTINE uint64_t hotspot_heap_of(uint64_t walk, uint64_t address)
{
	const struct hotspot_heap *heaps = script_of(walk)->at.hotspot.heaps;

	for (int i = 0; i < HOTSPOT_HEAPS; i++) {
		if (address - heaps[i].low < heaps[i].size)
			return i + 1;
	}
	return 0;
}

/* Each byte of the segment map says how far back to look next. Returns 0 if no blob is there. */
WALK_ROUTINE uint64_t hotspot_find_blob(uint64_t walk, uint64_t pc)
{
	struct script_work *s = script_of(walk);
	const struct hotspot_heap *heap =
		&s->at.hotspot.heaps[(hotspot_heap_of(walk, pc) - 1) % HOTSPOT_HEAPS];
	uint64_t segment = (pc - heap->low) >> heap->segment_shift;

	WALK_LOOP
	for (int i = 0; i < SEGMENT_HOPS; i++) {
		uint8_t back;

		if (!script_read(walk, &back, 1, heap->segment_map + segment) ||
		    back == FREE_SEGMENT)
			break;
		if (!back)
			return heap->low + (segment << heap->segment_shift) +
			       s->runtime.hotspot.sizeof_heap_block;
		segment -= back;
	}
	return 0;
}

UNWIND_INLINE uint64_t set_caller(struct hotspot_walk *at, uint64_t pc, uint64_t sp, uint64_t fp)
{
	at->pc = pc;
	at->sp = sp;
	at->fp = fp;
	return UNWIND_GOING;
}

/* For a frame that ends at `end` with the caller's frame pointer and the return address. */
WALK_ROUTINE uint64_t hotspot_leave_at(uint64_t walk, uint64_t end)
{
	uint64_t saved[2];

	script_read(walk, saved, sizeof(saved), end - sizeof(saved));
	set_caller(&script_of(walk)->at.hotspot, saved[1], end, saved[0]);
	return saved[1];
}

/* On the way into an interpreted method, r13 has the caller's stack pointer. Else 0. */
UNWIND_INLINE uint64_t sender_sp_of(const struct unwind_state *state, uint64_t reach)
{
	uint64_t r13 = state->values[SLOT_R13];

	return state->is_innermost && r13 - state->values[SLOT_SP] < reach ? r13 : 0;
}

/* For code that has no frame. It may keep the return address in rax while it pushes the locals. */
WALK_ROUTINE uint64_t hotspot_leave_frameless(uint64_t walk, uint64_t sender_sp)
{
	const struct unwind_state *state = unwind_state_of(walk);
	uint64_t sp = state->values[SLOT_SP], fp = state->values[SLOT_FP], top[2];

	script_read(walk, top, sizeof(top), sp);

	uint64_t pc = top[0] == fp ? top[1] : top[0];

	if (!hotspot_heap_of(walk, pc) && state->is_innermost)
		pc = state->values[SLOT_RAX];
	set_caller(&script_of(walk)->at.hotspot, pc,
		   sender_sp ?: sp + (top[0] == fp ? 2 * WORD : WORD), fp);
	return hotspot_heap_of(walk, pc) ? UNWIND_GOING : UNWIND_HALF_BUILT;
}

/* Returns STEP_NATIVE unless the interpreter is building a frame or taking one down. */
UNWIND_INLINE uint64_t leave_half_built(uint64_t walk, const struct unwind_state *state)
{
	struct hotspot_walk *at = &script_of(walk)->at.hotspot;
	uint64_t sp = state->values[SLOT_SP], fp = state->values[SLOT_FP];
	uint64_t code = user_word(walk, state->values[SLOT_PC]) & THREE_BYTES;
	uint64_t sender_sp = sender_sp_of(state, LARGEST_LOCALS);

	if ((uint16_t)code == POP_R13)
		return set_caller(at, user_word(walk, sp), state->values[SLOT_RBX], fp);
	if (code == RSP_FROM_RBX || code == JUMP_TO_R13)
		return set_caller(at, state->values[SLOT_R13], state->values[SLOT_RBX], fp);
	if (fp - sp >= INTERPRETED_FP)
		return sender_sp ? hotspot_leave_frameless(walk, sender_sp) : STEP_NATIVE;
	hotspot_leave_at(walk, fp + 2 * WORD);
	at->sp = fp == sp ? state->values[SLOT_R13] : user_word(walk, fp - WORD);
	return UNWIND_GOING;
}

/* A callee's frame may lie below one that has made a call, though the frame pointer is not its. */
UNWIND_INLINE bool has_callee(const struct script_work *s, const struct unwind_state *state)
{
	int64_t last_sp = (int64_t)member(s, INTERPRETED_LAST_SP);

	if (last_sp < 0) /* from JDK 22, in words from the frame pointer */
		last_sp = (int64_t)state->values[SLOT_FP] + WORD * last_sp;
	return last_sp > (int64_t)state->values[SLOT_SP] + 4 * WORD;
}

/* The frame's own copy of the bytecode pointer is only stored before a call. */
WALK_ROUTINE uint64_t hotspot_open_interpreted(uint64_t walk)
{
	struct script_work *s = script_of(walk);
	const struct hotspot_layout *layout = &s->runtime.hotspot;
	const struct unwind_state *state = unwind_state_of(walk);
	struct hotspot_walk *at = &s->at.hotspot;

	if (!copy_object(walk, state->values[SLOT_FP] - INTERPRETED_FP, INTERPRETED_RETURN + WORD))
		return UNWIND_HALF_BUILT;

	uint64_t bcp = member(s, INTERPRETED_BCP);
	bool is_calling = has_callee(s, state);

	at->code = member(s, INTERPRETED_METHOD);
	set_caller(at, member(s, INTERPRETED_RETURN), member(s, INTERPRETED_SENDER_SP),
		   member(s, INTERPRETED_FP));

	uint64_t start = copy_const_method(walk, at->code) + layout->sizeof_const_method;
	uint64_t size = short_member(s, layout->code_size);

	if (state->is_innermost && state->values[SLOT_R13] - start < size)
		bcp = state->values[SLOT_R13];
	else if (!state->is_return && is_calling)
		return UNWIND_HALF_BUILT;
	if (size)
		at->position = (int64_t)(bcp - start);
	return !size || bcp - start < size ? UNWIND_GOING : UNWIND_HALF_BUILT;
}

/* In the copied blob: a pointer, or from JDK 25 an offset. */
UNWIND_INLINE uint64_t blob_pointer(const struct script_work *s, uint64_t offset, uint64_t base)
{
	return s->runtime.hotspot.immutable_data ? base + int_member(s, offset) : member(s, offset);
}

/* How much of its frame a method has made by `pc`. The saved frame pointer is there if it is even.
 */
WALK_ROUTINE uint64_t hotspot_prologue_depth(uint64_t walk, uint64_t entry, uint64_t pc,
					     uint64_t frame_size)
{
	struct script_work *s = script_of(walk);
	uint64_t has_pushed = false;

	if (pc <= entry || !script_read(walk, s->window, LONGEST_PROLOGUE, entry - 1))
		return WORD + 1;
	WALK_LOOP
	for (uint64_t i = 0; i < LONGEST_PROLOGUE - WORD && entry + i < pc; i++) {
		uint64_t bytes = window_word(s, i), before = (uint8_t)bytes, code = bytes >> 8;

		if ((code & THREE_BYTES & ~SHORT_IMMEDIATE) == SUBTRACT_FROM_RSP)
			return frame_size + !has_pushed;

		/* What may precede it is the probe of the stack, or a no-op. */
		if ((uint8_t)code == PUSH_RBP && (!i || before == UINT8_MAX || !before))
			has_pushed = true;
	}
	return has_pushed ? 2 * WORD : WORD + 1;
}

/* The same for what is left of it. After the pop, a method polls for a safepoint and returns. */
UNWIND_INLINE uint64_t epilogue_depth(uint64_t walk, uint64_t pc, uint64_t frame_size)
{
	uint64_t code[2];

	script_read(walk, code, sizeof(code), pc - WORD);

	bool follows_poll = (code[0] >> 8 & THREE_BYTES) == POLL_FAR ||
			    (code[0] >> 32 & THREE_BYTES) == POLL_NEAR;

	if ((uint8_t)code[1] == POP_RBP)
		return 2 * WORD;
	if ((uint8_t)code[1] == RETURN || (code[1] & THREE_BYTES) == POLL_FAR ||
	    (code[1] & THREE_BYTES) == POLL_NEAR ||
	    ((uint16_t)code[1] == JUMP_IF_ABOVE && follows_poll))
		return WORD + 1;
	return frame_size;
}

/* The first PcDesc at or after an offset: that offset, with its scope's in the top half. */
WALK_ROUTINE uint64_t hotspot_find_pc_desc(uint64_t walk, uint64_t table, uint64_t count,
					   uint64_t offset)
{
	WALK_LOOP
	for (int i = 0; i < PC_DESC_SEARCHES && count > 1; i++) {
		uint64_t half = count / 2;
		int64_t found = (int32_t)user_word(walk, table + (half - 1) * PC_DESC_SIZE);

		table += half * PC_DESC_SIZE & (uint64_t)((found - (int64_t)offset) >> 63);
		count -= half;
	}
	return user_word(walk, table);
}

/* For the nmethod that has been copied. A native method has no scopes. */
UNWIND_INLINE uint64_t find_scope(uint64_t walk, struct script_work *s, uint64_t blob,
				  uint64_t offset, bool is_return)
{
	const struct hotspot_layout *layout = &s->runtime.hotspot;
	struct hotspot_walk *at = &s->at.hotspot;
	uint64_t tables = layout->immutable_data ? member(s, layout->immutable_data) : blob;
	int64_t first = int_member(s, layout->pc_descs), end = int_member(s, layout->pc_descs_end);

	if (end <= first)
		return UNWIND_GOING;

	uint64_t found = hotspot_find_pc_desc(
		walk, tables + first, (uint64_t)(end - first) / PC_DESC_SIZE, offset + !is_return);
	bool is_exact = is_return && (uint32_t)found == offset;

	at->scope = found >> 32;
	at->scopes = blob_pointer(s, layout->scopes, tables);
	at->metadata = (layout->mutable_data ? member(s, layout->mutable_data) : blob) +
		       int_member(s, layout->metadata);
	if (at->scope)
		at->position = is_exact ? 0 : HOTSPOT_NEAR;
	return is_exact || !at->needs_pc_desc ? UNWIND_GOING : UNWIND_HALF_BUILT;
}

UNWIND_INLINE uint64_t frame_complete_of(const struct script_work *s)
{
	const struct hotspot_layout *layout = &s->runtime.hotspot;
	int64_t offset = int_member(s, layout->blob_frame_complete);

	return layout->immutable_data ? (int16_t)offset : offset;
}

/* A frame that has been deoptimised returns to a handler, and keeps its true return address. */
WALK_ROUTINE uint64_t hotspot_open_compiled(uint64_t walk, uint64_t blob)
{
	struct script_work *s = script_of(walk);
	const struct hotspot_layout *layout = &s->runtime.hotspot;
	const struct unwind_state *state = unwind_state_of(walk);
	uint64_t pc = state->values[SLOT_PC], sp = state->values[SLOT_SP];
	uint64_t code = blob_pointer(s, layout->blob_code, blob);
	uint64_t size = WORD * int_member(s, layout->blob_frame_size), depth = size;
	uint64_t entry = layout->immutable_data ? code + short_member(s, layout->verified_entry)
						: member(s, layout->verified_entry);
	bool is_in_body = state->is_return || pc >= code + frame_complete_of(s);

	if (pc == blob_pointer(s, layout->deopt_handler, blob) ||
	    pc == blob_pointer(s, layout->deopt_mh_handler, blob))
		pc = user_word(walk, sp + int_member(s, layout->original_pc));
	else if (size <= WORD) /* a method handle's linker */
		depth = WORD + 1;
	else if (!state->is_return)
		depth = is_in_body ? epilogue_depth(walk, pc, size)
				   : hotspot_prologue_depth(walk, entry, pc, size);
	s->at.hotspot.code = member(s, layout->method);
	if (!hotspot_heap_of(walk, hotspot_leave_at(walk, sp + depth / 2 * 2)))
		return UNWIND_HALF_BUILT;
	if (depth % 2)
		s->at.hotspot.fp = state->values[SLOT_FP];
	return is_in_body && depth == size ? find_scope(walk, s, blob, pc - code, state->is_return)
					   : UNWIND_GOING;
}

UNWIND_INLINE bool begins_with(uint64_t walk, uint64_t address, const char prefix[static 4])
{
	return (uint32_t)user_word(walk, address) ==
	       (uint32_t)(prefix[0] | prefix[1] << 8 | prefix[2] << 16 | prefix[3] << 24);
}

/* The stub that disarms a method's entry barrier has a -1 above its frame pointer. */
UNWIND_INLINE bool leave_by_frame_pointer(uint64_t walk, struct hotspot_walk *at, uint64_t fp)
{
	if (hotspot_leave_at(walk, fp + 2 * WORD) == UINT64_MAX)
		set_caller(at, user_word(walk, at->sp), at->sp + WORD, at->fp);
	return at->pc;
}

/* Some stubs have a frame of a fixed size, most others a frame pointer, and the rest no frame. */
UNWIND_INLINE uint64_t open_stub(uint64_t walk, struct script_work *s,
				 const struct unwind_state *state)
{
	struct hotspot_walk *at = &s->at.hotspot;
	uint64_t sp = state->values[SLOT_SP], fp = state->values[SLOT_FP];
	int64_t size = WORD * int_member(s, s->runtime.hotspot.blob_frame_size);
	uint64_t name = member(s, s->runtime.hotspot.blob_name);
	bool is_adapter = begins_with(walk, name, "I2C/");
	bool has_no_frame = is_adapter || begins_with(walk, name, "vtab");

	at->kind = HOTSPOT_STUB;
	at->code = name;
	if (state->is_return && begins_with(walk, name + sizeof("StubRoutines (") - 1, "cont"))
		return UNWIND_CONTINUATION;
	if (!state->is_return && (has_no_frame || hotspot_heap_of(walk, user_word(walk, sp))))
		return hotspot_leave_frameless(
			walk, is_adapter ? sender_sp_of(state, LARGEST_ARGUMENTS) : 0);
	if (size > 0 && state->is_return &&
	    hotspot_heap_of(walk, hotspot_leave_at(walk, sp + size)))
		return UNWIND_GOING;
	if (!has_no_frame && fp - sp < LARGEST_STUB_FRAME && leave_by_frame_pointer(walk, at, fp))
		return UNWIND_GOING;
	return size > 0 && hotspot_heap_of(walk, hotspot_leave_at(walk, sp + size))
		       ? UNWIND_GOING
		       : UNWIND_HALF_BUILT;
}

/* Finds the frame's code and its caller. A frame that is not whole yet gets no `code`. */
UNWIND_INLINE uint64_t hotspot_open(uint64_t walk, struct script_work *s)
{
	const struct unwind_state *state = unwind_state_of(walk);
	struct hotspot_walk *at = &s->at.hotspot;
	uint64_t pc = state->values[SLOT_PC], end;

	at->kind = HOTSPOT_METHOD;
	at->code = at->scope = 0;
	at->position = HOTSPOT_NO_BYTECODE;
	if (pc == at->call_stub_return) {
		at->kind = HOTSPOT_CALL_STUB;
		return hotspot_leave_at(walk, state->values[SLOT_FP] + 2 * WORD)
			       ? UNWIND_GOING
			       : UNWIND_HALF_BUILT;
	}
	if (pc - at->interpreter < at->interpreter_size) {
		end = state->is_innermost ? leave_half_built(walk, state) : STEP_NATIVE;
		return end == STEP_NATIVE ? hotspot_open_interpreted(walk) : end;
	}

	uint64_t blob = hotspot_find_blob(walk, pc - state->is_return);

	if (!blob || !copy_in_page(walk, blob, s->runtime.hotspot.sizeof_nmethod))
		return UNWIND_HALF_BUILT;
	if (short_member(s, s->runtime.hotspot.blob_header_size) !=
	    s->runtime.hotspot.sizeof_nmethod)
		return open_stub(walk, s, state);
	return hotspot_open_compiled(walk, blob)
		       ?: at->scope ? hotspot_enter_scope(walk)
				    : UNWIND_GOING;
}

/* Adds one method, of the several that a compiled frame may have. */
WALK_ROUTINE uint64_t hotspot_step(uint64_t walk)
{
	struct script_work *s = script_of(walk);
	struct unwind_state *state = unwind_state_of(walk);
	struct hotspot_walk *at = &s->at.hotspot;

	if (!at->heaps[0].size)
		hotspot_find_heaps(walk);
	if (!hotspot_heap_of(walk, state->values[SLOT_PC]))
		return STEP_NATIVE;

	uint64_t end = at->is_open ? UNWIND_GOING : hotspot_open(walk, s);

	at->is_open = true;
	if (!end && (at->code || at->kind != HOTSPOT_METHOD))
		end = hotspot_add_code(walk, s);
	if (end || s->code.key)
		return end;
	if (at->scope)
		return hotspot_enter_scope(walk);
	at->is_open = false;
	at->needs_pc_desc = at->kind == HOTSPOT_METHOD;
	script_return_to(state, at->pc, at->sp, at->fp);
	state->by_frame_pointer = false;
	return UNWIND_GOING;
}
