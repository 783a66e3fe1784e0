/* ustack() and its kin. The step is in unwind/unwinder.h, and the protocol in abi/ustack.h. */
#include "bpf/ustack.h"

#include "unwind/unwinder.h"

enum {
	MAPPING_BATCHES = 64,
	SMALLEST_PAGE = 4096,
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
	return MAP_DATA(unwind_tables) + (position & LINKED(unwind_mask));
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

/* The engine reads the ring when it meets a value that it does not know, so it is seldom woken. */
ROUTINE uint64_t ustack_finish(uint64_t work, uint64_t end)
{
	struct ustack_work *w = work_at(work);
	uint64_t hash = hash_mix(w->hash, end) | HASH_BIT;

	if (is_announced(hash))
		return hash;
	w->trace.head = (struct message){ MESSAGE_TRACE, hash };
	w->trace.end = end;
	if (!ustack_send_trace(work, ring_used() > unwind_memory()->setup.ring_size / 16
					     ? FORCE_WAKEUP
					     : NO_WAKEUP))
		return TRACE_LOST;
	ONCE(*sent_slot(hash)) = hash;
	return hash;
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

ROUTINE uint64_t d_ustack(uint64_t work, uint64_t frames)
{
	if (!ustack_begin(work, frames, frames, FORM_STACK))
		return TRACE_EMPTY;

	uint64_t end = walk_all(work);

	/* The thread was preempted for so long that a table may have been freed under it. */
	if (ONCE(unwind_memory()->epoch) - work_at(work)->epoch > 1)
		return TRACE_LOST;

	uint64_t serial = end == UNWIND_NOT_LOADED ? defer(work) : 0;

	return serial ?: ustack_finish(work, end);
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
