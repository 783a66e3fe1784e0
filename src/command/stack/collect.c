/*
 * A thread that sleeps is read from outside. One that runs is caught by a timer probe, unless it
 * goes to sleep first. One that does neither in time is waiting for a CPU, and can be read from
 * outside.
 */
#include "base/file.h"
#include "command/stack/stack.h"

enum {
	MOST_TICKS = 50, /* of running.d */
	PROC_FILE_LIMIT = 1 << 16,
};

struct sampling_sink {
	struct sink sink;
	struct thread_listing *listing;
	unsigned ticks;
};

/* Empty if it cannot be read. */
static char *read_proc_file(pid_t tid, const char *name)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/%s", tid, name);
	struct text contents = { 0 };

	error_free(file_read(path, PROC_FILE_LIMIT, &contents));
	return text_take(&contents);
}

static void walk(struct thread_listing *listing, struct listed_thread *thread, bool is_starved)
{
	thread->result = thread_walk(listing->walker, thread->tid, is_starved, &thread->stack);
	if (thread->result != THREAD_WALKED || !thread->stack.user ||
	    thread_is_runnable(&thread->stack.state))
		return;
	call_read_blocked(thread->tid, thread->stack.word_size, &listing->arena, &thread->syscall);

	AUTO_FREE char *kernel_stack = read_proc_file(thread->tid, "stack");

	if (thread_walker_is_current(listing->walker, thread->tid, &thread->stack.state)) {
		kallsyms_learn(listing->session.catalog->symbolizer->kallsyms,
			       thread->stack.state.kernel_stack, THREAD_KERNEL_FRAMES,
			       kernel_stack);
	} else {
		thread->syscall.name = NULL;
		thread->result = THREAD_MOVES;
	}
}

static void walk_the_rest(struct thread_listing *listing, bool are_starved)
{
	vec_for_each(thread, &listing->threads) {
		if (thread->result == THREAD_MOVES)
			walk(listing, thread, are_starved);
	}
}

static bool is_complete(const struct thread_listing *listing)
{
	vec_for_each(thread, &listing->threads) {
		if (thread->result == THREAD_MOVES)
			return false;
	}
	return true;
}

static void take_sample(struct listed_thread *thread, struct record record)
{
	const struct field *kernel = record_field(record, "kernel");
	struct thread_state *state = &thread->stack.state;

	memset(state->kernel_stack, 0, sizeof(state->kernel_stack));
	memcpy(state->kernel_stack, field_bytes(kernel, record.payload),
	       MIN(kernel->size, sizeof(state->kernel_stack)));
	state->members.state = 0;
	thread->stack.user = (const struct user_stack *)record_integer(record, "user");
	thread->result = THREAD_WALKED;
}

static struct error *take_record(struct sink *base, UNUSED const struct firing *firing,
				 struct record record)
{
	struct sampling_sink *sink = CONTAINER_OF(base, struct sampling_sink, sink);
	struct thread_listing *listing = sink->listing;

	vec_for_each(thread, &listing->threads) {
		if (thread->result == THREAD_MOVES &&
		    thread->tid == record_integer(record, "thread"))
			take_sample(thread, record);
	}
	if (record_field(record, "tick")) {
		walk_the_rest(listing, false);
		sink->ticks++;
	}
	if (sink->ticks >= MOST_TICKS || is_complete(listing))
		tracer_stop(listing->session.tracer);
	return NULL;
}

static struct error *sample_running(struct thread_listing *listing)
{
	struct sampling_sink sink = { { .action = take_record }, listing };
	int status;

	TRY(session_add_script(&listing->session, "stack/running.d"));
	TRY(session_run(&listing->session, &sink.sink, &status));
	walk_the_rest(listing, sink.ticks >= MOST_TICKS);
	return NULL;
}

static void drop_those_gone(struct thread_listing *listing)
{
	size_t kept = 0;

	vec_for_each(thread, &listing->threads) {
		if (thread->result != THREAD_GONE)
			listing->threads.items[kept++] = *thread;
	}
	listing->threads.count = kept;
}

struct error *listing_collect(struct thread_listing *listing)
{
	struct session *session = &listing->session;
	pid_list tids = { 0 };

	TRY(thread_walker_create(session->catalog, &listing->walker));
	thread_walker_enter(listing->walker, session->target->process);
	process_list_threads(session->pid, &listing->arena, &tids);
	vec_for_each(tid, &tids)
		vec_push_in(&listing->arena, &listing->threads, { *tid, THREAD_MOVES });
	walk_the_rest(listing, false);
	if (!is_complete(listing))
		TRY(sample_running(listing));
	drop_those_gone(listing);
	return listing->threads.count ? NULL : error_new("pid %d has exited", session->pid);
}
