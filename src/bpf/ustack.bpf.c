/* ustack() and its kin. The step is in unwind/unwinder.h, and the protocol in abi/ustack.h. */
#include "bpf/jstack.h"
#include "unwind/unwinder.h"

enum {
	MAPPING_BATCHES = 64
};

/* Copies the stack from an address on, but not into the next page, which may be absent. */
ROUTINE uint64_t ustack_read(uint64_t work, uint64_t address)
{
	struct ustack_work *w = work_at(work);
	uint64_t in_page = SMALLEST_PAGE - address % SMALLEST_PAGE, word = w->trace.state.word_size;
	uint64_t size = at_most(in_page < word ? word : in_page, WINDOW_SIZE);

	w->window_start = address;
	w->window_reach = size - word + 1;
	if (!probe_read_user(w->window, size, address))
		return true;
	w->window_reach = 0;
	return false;
}

ROUTINE uint64_t ustack_apply(uint64_t work, uint64_t rule)
{
	return unwind_apply(work, rule);
}

UNWIND_INLINE struct unwind_state *unwind_state_of(uint64_t walk)
{
	return &work_at(walk)->trace.state;
}

UNWIND_INLINE const void *unwind_table_bytes(uint64_t position)
{
	return table_bytes(position);
}

/* A read costs the same for a few frames as for one word. Only x86 has 32-bit programs here. */
UNWIND_INLINE uint32_t unwind_load(uint64_t walk, uint64_t slot)
{
	struct ustack_work *w = work_at(walk);
	uint64_t *value = &w->trace.state.values[slot];

	if (*value - w->window_start >= w->window_reach && !ustack_read(walk, *value))
		return UNWIND_UNREADABLE;
	*value = unwind_wrap(&w->trace.state,
			     *(uint64_t *)&w->window[(*value - w->window_start) % WINDOW_SIZE]);
	return UNWIND_GOING;
}

/* Frames alternate between a program and its libraries, so the previous mapping is cached. */
UNWIND_INLINE bool unwind_locate(uint64_t walk, uint64_t address)
{
	struct ustack_work *w = work_at(walk);

	if (address - w->previous.start < w->previous.end - w->previous.start) {
		w->found = w->previous;
	} else {
		bool is_mapped = look_up(walk, address);

		/* The first try can miss while another thread changes the tree. */
		if (!is_mapped) {
			w->tree = tree_of(w->mm);
			is_mapped = look_up(walk, address);
		}
		if (!is_mapped || !(w->flags & VM_EXEC))
			return false;
	}
	w->previous = w->trace.state.mapping;
	w->trace.state.mapping = w->found;
	return true;
}

UNWIND_INLINE uint32_t unwind_call_apply(uint64_t walk, uint64_t rule)
{
	return ustack_apply(walk, rule);
}

INLINE void add_frame(uint64_t work, uint64_t key, uint64_t offset)
{
	struct ustack_work *w = work_at(work);

	if (w->trace.state.count < w->capacity)
		*(struct raw_frame *)at(work + USTACK_WORK_SIZE(w->trace.state.count)) =
			(struct raw_frame){ key, offset };
	w->hash = hash_mix(hash_mix(w->hash, key), offset);
}

UNWIND_INLINE void unwind_record(uint64_t walk, uint64_t offset, bool is_return)
{
	add_frame(walk, unwind_state_of(walk)->mapping.file, offset | (uint64_t)is_return << 63);
}

ROUTINE uint64_t ustack_step(uint64_t work)
{
	return unwind_step(work);
}

ROUTINE uint64_t ustack_steps(uint64_t work)
{
#pragma nounroll
	for (int i = 0; i < STEPS_PER_BATCH; i++) {
		uint64_t end = ustack_step(work);

		if (end)
			return end;
	}
	return UNWIND_GOING;
}

/* False for a thread that has no user side. */
ROUTINE uint64_t ustack_begin(uint64_t work, uint64_t capacity, uint64_t limit, uint64_t form)
{
	const struct unwind_setup *setup = &unwind_memory()->setup;
	struct ustack_work *w = work_at(work);
	struct unwind_state *state = &w->trace.state;

	w->mm = word_at(get_current_task() + FIELD(task_struct, mm));
	w->tree = tree_of(w->mm);
	w->capacity = capacity;
	w->epoch = ONCE(unwind_memory()->epoch);
	w->window_reach = w->filesystem = 0;
	w->hash = hash_mix(setup->seed, form);
	w->previous.start = w->previous.end = state->mapping.start = state->mapping.end = 0;
	w->trace.form = form;
	w->trace.script = 0;
	probe_read_kernel(&state->values[SLOT_SAVED],
			  at_most(setup->registers_size, 8 * (UNWIND_SLOTS - SLOT_SAVED)),
			  task_pt_regs(get_current_task_btf()));
	state->word_size =
		(uint16_t)state->values[setup->compat_slot % UNWIND_SLOTS] == setup->compat_value
			? 4
			: 8;
	for (int slot = 0; slot < FOLLOWED_SLOTS; slot++) {
		state->values[slot] = state->values[setup->slots[slot] % UNWIND_SLOTS];
		state->status[slot] = SLOT_IS_KNOWN;
	}
	if (LINKED(is_return_program)) {
		state->values[SLOT_PC] = w->tail_call_pc;
		state->values[SLOT_SP] = w->tail_call_sp;
	}
	state->status[SLOT_CFA] = state->status[SLOT_UNKNOWN] = SLOT_IS_LOST;
	state->pc_mask = setup->pc_mask;
	state->chain = setup->chain;
	state->is_innermost = true;
	state->is_return = state->by_frame_pointer = false;
	state->count = 0;
	state->limit = limit;

	/* Until the end of execve(), the registers are still those of the old program. */
	return w->mm && state->values[SLOT_SP] && word_at(w->mm + FIELD(mm_struct, start_code));
}

INLINE uint64_t walk_all(uint64_t work)
{
#pragma nounroll
	for (int i = 0; i <= MAX_USER_FRAMES / STEPS_PER_BATCH; i++) {
		uint64_t end = ustack_steps(work);

		if (end)
			return end;
	}
	return UNWIND_FRAME_LIMIT;
}

INLINE uint64_t finished_hash(const struct ustack_work *w, uint64_t end)
{
	return hash_mix(w->hash, end) | HASH_BIT;
}

INLINE uint64_t send_finished(uint64_t work, uint64_t end)
{
	struct ustack_work *w = work_at(work);
	uint64_t hash = finished_hash(w, end);

	w->trace.head = (struct message){ MESSAGE_TRACE, hash };
	w->trace.end = end;
	if (!ustack_send_trace(work, ring_wakeup()))
		return TRACE_LOST;
	ONCE(*sent_slot(hash)) = hash;
	return hash;
}

ROUTINE uint64_t ustack_finish(uint64_t work, uint64_t end)
{
	uint64_t hash = finished_hash(work_at(work), end);

	return is_announced(hash) ? hash : send_finished(work, end);
}

/* Returns the walk's serial number, or 0. The mapping that it stopped in was the last one found. */
INLINE uint64_t defer(uint64_t work)
{
	const struct unwind_setup *setup = &unwind_memory()->setup;
	struct ustack_work *w = work_at(work);

	/* The last quarter of the ring is kept for finished stacks, which are far smaller. */
	if (ring_used() > setup->ring_size - setup->ring_size / 4)
		return 0;
	ustack_name_process(work);
	if (!ustack_announce(work))
		return 0;

	/* The frame pointers may still be saved below the part of the stack that is sent. */
	unwind_fetch(work, &w->trace.state, SLOT_FP);
	unwind_fetch(work, &w->trace.state, SLOT_SECOND_FP);
	w->trace.head = (struct message){ MESSAGE_DEFERRED, next_serial() };
	w->trace.has_all_mappings = false;
	ustack_send_stack(work);
	w->cursor = 0;
#pragma nounroll
	for (int i = 0; i < MAPPING_BATCHES; i++) {
		if (!ustack_send_mappings(work))
			break;
	}
	return ustack_send_trace(work, FORCE_WAKEUP) ? w->trace.head.id : 0;
}

/* Whether the thread was preempted for so long that a table may have been freed under it. */
INLINE bool is_outdated(uint64_t work)
{
	return ONCE(unwind_memory()->epoch) - work_at(work)->epoch > 1;
}

ROUTINE uint64_t d_ustack(uint64_t work, uint64_t frames)
{
	if (!ustack_begin(work, frames, frames, FORM_STACK))
		return TRACE_EMPTY;

	uint64_t end = walk_all(work);

	if (is_outdated(work))
		return TRACE_LOST;

	uint64_t serial = end == UNWIND_NOT_LOADED ? defer(work) : 0;

	return serial ?: ustack_finish(work, end);
}

/* Like ustack_steps(), but it notes each frame's stack pointer, and the first runtime. */
ROUTINE uint64_t jstack_native_steps(uint64_t work, uint64_t script)
{
	struct ustack_work *w = work_at(work);
	const struct unwind_state *state = &w->trace.state;

#pragma nounroll
	for (int i = 0; i < STEPS_PER_BATCH; i++) {
		uint64_t index = state->count < w->capacity ? state->count : w->capacity;

		*(uint64_t *)at(script + STACK_POINTER_AT(w->capacity, index)) =
			state->values[SLOT_SP];

		uint64_t end = ustack_step(work);

		if (state->mapping.end)
			jstack_note_runtime(script, &state->mapping);
		if (end)
			return end;
	}
	return UNWIND_GOING;
}

/* A walk that the engine must finish may not have come to the runtime. */
INLINE uint64_t walk_native_frames(uint64_t work, uint64_t script)
{
	struct ustack_work *w = work_at(work);
	uint64_t end = UNWIND_GOING;

#pragma nounroll
	for (int i = 0; i <= MAX_USER_FRAMES / STEPS_PER_BATCH && !end; i++)
		end = jstack_native_steps(work, script);
	if (end != UNWIND_NOT_LOADED || script_at(script)->runtime.kind)
		return end ?: UNWIND_FRAME_LIMIT;
	w->cursor = 0;
#pragma nounroll
	for (int i = 0; i < MAPPING_BATCHES; i++) {
		if (!jstack_seek_runtime(work, script))
			break;
	}
	look_up(work, w->trace.state.mapping.start); /* as defer() expects */
	return end;
}

INLINE void walk_script_frames(uint64_t work, uint64_t script)
{
	struct script_work *s = script_at(script);
	uint64_t end = SCRIPT_GOING;

	s->interpreter = s->thread = s->frame = s->last_path = s->hash = 0;
#pragma nounroll
	for (int i = 0; i < SCRIPT_BATCHES && !end; i++)
		end = runtime_steps(script);
	s->message.end = end ?: SCRIPT_UNREADABLE;
	if (s->message.end > SCRIPT_FRAME_LIMIT)
		count_drop(DROP_SCRIPT);
	work_at(work)->hash = hash_mix(hash_mix(work_at(work)->hash, s->hash), s->message.end);
}

ROUTINE uint64_t d_jstack(uint64_t work, uint64_t frames, uint64_t thread_pointer)
{
	uint64_t script = work + USTACK_WORK_SIZE(frames);
	struct script_work *s = script_at(script);

	if (!ustack_begin(work, frames, frames, FORM_STACK))
		return TRACE_EMPTY;
	s->runtime.kind = s->message.runtime = s->message.count = 0;
	s->capacity = frames;
	s->thread_pointer = thread_pointer;

	uint64_t end = walk_native_frames(work, script);

	if (is_outdated(work))
		return TRACE_LOST;
	walk_script_frames(work, script);

	uint64_t hash = finished_hash(work_at(work), end);

	if (end != UNWIND_NOT_LOADED && is_announced(hash))
		return hash;
	if ((s->runtime.kind || end == UNWIND_NOT_LOADED) && !jstack_send_frames(work, script))
		return TRACE_LOST;
	return (end == UNWIND_NOT_LOADED ? defer(work) : 0) ?: send_finished(work, end);
}

/* ustackdepth and ucaller cannot be deferred, but have the engine load the table for next time. */
ROUTINE uint64_t d_ustackdepth(uint64_t work)
{
	if (ustack_begin(work, 0, MAX_USER_FRAMES, FORM_STACK) &&
	    walk_all(work) == UNWIND_NOT_LOADED)
		defer(work);
	return unwind_state_of(work)->count;
}

ROUTINE uint64_t d_ucaller(uint64_t work)
{
	if (!ustack_begin(work, 0, MAX_USER_FRAMES, FORM_STACK))
		return 0;

	uint64_t end = ustack_step(work);

	if (end == UNWIND_NOT_LOADED)
		defer(work);
	return end ? 0 : unwind_state_of(work)->values[SLOT_PC] & unwind_state_of(work)->pc_mask;
}

/*
 * usym(), umod() and uaddr(): a frame in a file and then the bare address, or only the address.
 * Most of .bss has no file behind it, but it follows the file's last mapping.
 */
ROUTINE uint64_t d_uaddr(uint64_t work, uint64_t address, uint64_t form)
{
	struct ustack_work *w = work_at(work);
	bool is_known = ustack_begin(work, 2, 0, form) && look_up(work, address);

	if (is_known && w->source.kind == SOURCE_PROCESS && !(w->flags & VM_EXEC))
		is_known = look_up(work, w->found.start - 1) && w->source.kind == SOURCE_FILE;
	if (is_known && !is_announced(w->found.file)) {
		ustack_name_process(work);
		if (!ustack_announce(work))
			return TRACE_LOST;
	}
	if (is_known) {
		add_frame(work, w->found.file, address - w->found.start + w->found.offset);
		w->trace.state.count++;
	}
	if (!is_known || !(w->flags & VM_EXEC)) {
		add_frame(work, 0, address);
		w->trace.state.count++;
	}
	return ustack_finish(work, UNWIND_COMPLETE);
}

/* For after d_uaddr(), with the same `work`. */
ROUTINE uint64_t ustack_is_code(uint64_t work, uint64_t address)
{
	return look_up(work, address) && work_at(work)->flags & VM_EXEC;
}
