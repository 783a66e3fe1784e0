/* Threads that do the same thing are one group, and the groups come in the order of their first. */
#include <inttypes.h>

#include "base/json.h"
#include "command/stack/stack.h"
#include "probe/provider/syscall_types.h"

#define KEPT_MOVING "[thread ran too briefly to be seen]"

typedef VEC(const struct listed_thread *) thread_group;

static void group_threads(struct thread_listing *listing, struct map *groups)
{
	vec_for_each(thread, &listing->threads) {
		const struct thread_state *state = &thread->stack.state;
		CLEANUP(text_free) struct text key = { 0 };

		text_printf(&key, "%s %s %p %" PRIx64, thread_state_name(state),
			    thread->syscall.name ?: "", thread->stack.user, thread->mutex.address);
		if (thread->result == THREAD_WALKED)
			text_append(&key, state->kernel_stack, sizeof(state->kernel_stack));

		void **group = map_slot(groups, key.bytes, key.length);

		*group = *group ?: arena_alloc(&listing->arena, sizeof(thread_group));
		vec_push_in(&listing->arena, (thread_group *)*group, thread);
	}
}

/* A line for each frame, with no newline at the end. */
static char *kernel_stack_text(struct thread_listing *listing, const struct listed_thread *thread)
{
	const uint64_t *addresses = thread->stack.state.kernel_stack;
	bool was_sampled = thread_is_runnable(&thread->stack.state);
	struct text text = { 0 };

	for (size_t i = 0;
	     thread->result == THREAD_WALKED && i < THREAD_KERNEL_FRAMES && addresses[i]; i++) {
		text_puts(&text, i ? "\n" : "");
		frame_print(listing->session.catalog->symbolizer,
			    kernel_frame(addresses[i], i || !was_sampled), FORM_STACK, &text);
	}
	return text_take(&text);
}

static const char *user_text(const struct listed_thread *thread)
{
	return thread->result == THREAD_WALKED ? user_stack_text(thread->stack.user) : KEPT_MOVING;
}

static void put_thread(struct text *out, const struct listed_thread *thread)
{
	size_t start = out->length;

	text_printf(out, "%d (%.15s)", thread->tid, thread->stack.state.members.name);
	for (char *at = out->bytes + start; (at = strchr(at, '\n'));)
		*at = '?';
}

static void put_wait(struct text *out, const struct mutex_wait *wait)
{
	text_printf(out, "for mutex 0x%" PRIx64, wait->address);
	if (wait->name)
		text_printf(out, " (%.*s)", (int)strcspn(wait->name, "\n"), wait->name);
	if (wait->owner) {
		text_puts(out, ", held by ");
		put_thread(out, wait->owner);
	} else if (wait->inner_owner) {
		text_printf(out, ", held by %d, which has exited or is in another process",
			    wait->inner_owner);
	} else {
		text_puts(out, ", which does not record its owner");
	}
	text_putc(out, '\n');
}

static void put_cycle(struct text *out, const struct listed_thread *first)
{
	const struct listed_thread *thread = first;

	text_puts(out, "\nDeadlock:\n");
	do {
		text_puts(out, "  ");
		put_thread(out, thread);
		text_puts(out, " waits ");
		put_wait(out, &thread->mutex);
		thread = thread->mutex.owner;
	} while (thread != first);
}

static void put_arguments(struct thread_listing *listing, const struct listed_thread *thread,
			  struct text *out)
{
	const char *names[SYSCALL_ARGUMENTS];
	type_list types = { 0 };

	if (thread->stack.word_size != arch_host()->native.word_size ||
	    !syscall_parameter_types(listing->session.catalog, thread->syscall.name, &types, names))
		return;
	text_putc(out, '(');
	for (size_t i = 0; i < types.count; i++) {
		uint64_t value = thread->syscall.arguments[i];

		text_printf(out, "%s%s=", i ? ", " : "", names[i]);
		if (types.items[i]->size <= sizeof(int) || value <= UINT16_MAX)
			text_printf(out, "%d", (int)value);
		else
			text_printf(out, "0x%" PRIx64, value);
	}
	text_putc(out, ')');
}

static void put_group(struct thread_listing *listing, const thread_group *group, struct text *out)
{
	const struct listed_thread *first = group->items[0];
	AUTO_FREE char *kernel = kernel_stack_text(listing, first);

	if (group->count == 1)
		text_puts(out, "\nThread ");
	else
		text_printf(out, "\n%zu threads: ", group->count);
	vec_for_each(thread, group) {
		text_puts(out, *thread == first ? "" : ", ");
		put_thread(out, *thread);
	}
	text_printf(out, "\n  %s", thread_state_name(&first->stack.state));
	if (first->syscall.name)
		text_printf(out, " in %s", first->syscall.name);
	if (first->syscall.name && group->count == 1)
		put_arguments(listing, first, out);
	text_putc(out, '\n');
	if (first->mutex.address) {
		text_puts(out, "  waiting ");
		put_wait(out, &first->mutex);
	}
	text_put_indented(out, "    ", kernel);
	text_put_indented(out, "    ", user_text(first));
}

void listing_print(struct thread_listing *listing, struct text *out)
{
	CLEANUP(map_free) struct map groups = { 0 };
	size_t count = listing->threads.count;

	text_printf(out, "Process %d has %zu thread%s.\n", listing->session.pid, count,
		    count == 1 ? "" : "s");
	vec_for_each(thread, &listing->threads) {
		if (thread->leads_cycle)
			put_cycle(out, thread);
	}
	group_threads(listing, &groups);
	map_for_each(entry, &groups)
		put_group(listing, entry->value, out);
}

static void write_thread(struct json *json, const struct listed_thread *thread)
{
	const char *name = thread->stack.state.members.name;
	const struct mutex_wait *wait = &thread->mutex;

	json_open_object(json, NULL);
	json_signed(json, "tid", thread->tid);
	json_bytes(json, "name", name, strnlen(name, sizeof(thread->stack.state.members.name)));
	if (thread->syscall.name) {
		json_open_array(json, "arguments");
		for (size_t i = 0; i < SYSCALL_ARGUMENTS; i++)
			json_address(json, NULL, thread->syscall.arguments[i]);
		json_close(json);
	}
	if (wait->address)
		json_address(json, "mutex", wait->address);
	if (wait->name)
		json_string(json, "mutex_name", wait->name);
	if (wait->owner)
		json_signed(json, "owner", wait->owner->tid);
	json_close(json);
}

static void write_cycle(struct json *json, const struct listed_thread *first)
{
	const struct listed_thread *thread = first;

	json_open_line(json, "deadlock");
	json_open_array(json, "threads");
	do {
		write_thread(json, thread);
		thread = thread->mutex.owner;
	} while (thread != first);
	json_close(json);
	json_close(json);
}

static void write_group(struct thread_listing *listing, const thread_group *group,
			struct json *json)
{
	const struct listed_thread *first = group->items[0];
	AUTO_FREE char *kernel = kernel_stack_text(listing, first);

	json_open_line(json, "group");
	json_open_array(json, "threads");
	vec_for_each(thread, group)
		write_thread(json, *thread);
	json_close(json);
	json_string(json, "state", thread_state_name(&first->stack.state));
	json_string(json, "syscall", first->syscall.name);
	json_lines(json, "kernel_stack", kernel);
	json_lines(json, "user_stack", user_text(first));
	json_close(json);
}

void listing_print_json(struct thread_listing *listing, struct text *out)
{
	CLEANUP(map_free) struct map groups = { 0 };
	struct json json = { out };

	vec_for_each(thread, &listing->threads) {
		if (thread->leads_cycle)
			write_cycle(&json, thread);
	}
	group_threads(listing, &groups);
	map_for_each(entry, &groups)
		write_group(listing, entry->value, &json);
}
