/* ustack() and its kin. The step is in unwind/unwinder.h, and the protocol in abi/ustack.h. */
#include "bpf/unwinder.h"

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

ROUTINE uint64_t ustack_begin(uint64_t work, uint64_t capacity, uint64_t limit, uint64_t form)
{
	const struct unwind_setup *setup = &unwind_memory()->setup;
	struct ustack_work *w = work_at(work);
	struct unwind_state *state = &w->trace.state;

	w->mm = load_word(get_current_task() + FIELD(task_struct, mm));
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
	unwind_begin(state, setup, limit);
	if (LINKED(is_return_program)) {
		state->values[SLOT_PC] = w->tail_call_pc;
		state->values[SLOT_SP] = w->tail_call_sp;
	}

	/* Until the end of execve(), the registers are still those of the old program. */
	return w->mm && state->values[SLOT_SP] && load_word(w->mm + FIELD(mm_struct, start_code));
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

ROUTINE uint64_t ustack_finish(uint64_t work, uint64_t end)
{
	uint64_t hash = finished_hash(work_at(work), end);

	return is_announced(hash) ? hash : send_finished(work, end);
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
