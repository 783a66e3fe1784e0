/*
 * The kernel plants a trace event's uprobes in the memory of each thread that has a perf event for
 * it, and fork() copies such a perf event before the child runs. So no child is stopped or missed.
 *
 * - The event must be defined through tracefs. A perf event of the uprobe PMU would read its path
 *   from the memory of whoever forks, and fail the fork.
 * - One event holds all of a program's sites in a file, since each event costs every fork a copy
 *   and takes a grace period to remove. An event has one BPF cookie, so a site's own is given as
 *   its argument: see inherited_uprobe_cookie().
 * - The scheduler may swap the events of two related threads, and the first to exit then takes the
 *   other's breakpoints away. PERF_SAMPLE_READ prevents that, which needs Linux 6.12.
 */
#include "probe/attach/inherited_uprobe.h"

#include <errno.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "probe/attach/dynamic_events.h"
#include "probe/attach/perf.h"
#include "probe/attach/uprobe.h"
#include "probe/family.h"

enum {
	MOST_ROUNDS = 8
};

/* One event, while it is given to the family's threads. */
struct event_spread {
	struct attachment opened;
	struct perf_event_attr event;
	struct map threads; /* that have been tried */
};

static void spread_free(struct event_spread *spread)
{
	close_together(spread->opened.links.items, spread->opened.links.count);
	vec_free(&spread->opened.links);
	map_free(&spread->threads);
}

/* It is never enabled: a trace event runs its programs anyway. */
static int open_inheritable(struct perf_event_attr event, pid_t thread, bool by_processes)
{
	event.size = sizeof(event);
	event.disabled = event.inherit = true;
	event.inherit_thread = !by_processes;
	event.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID;
	return syscall(SYS_perf_event_open, &event, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static bool has_cookie_path(struct catalog *catalog)
{
	static const char *const path[][2] = {
		{ "struct uprobe_task", "vaddr" }, { "struct uprobe_dispatch_data", "tu" },
		{ "struct trace_uprobe", "tp" },   { "struct trace_probe", "args" },
		{ "struct probe_arg", "code" },    { "struct fetch_insn", "immediate" },
	};
	struct error *lack = NULL;
	uint64_t offset;

	for (size_t i = 0; i < ARRAY_SIZE(path) && !lack; i++)
		lack = type_kernel_offset(catalog->types, path[i][0], path[i][1], &offset);

	bool has_all = !lack;

	error_free(lack);
	return has_all;
}

/* Older kernels refuse the combination (commit 7e8b255650fc). */
bool inherited_uprobes_exist(struct catalog *catalog)
{
	struct perf_event_attr dummy = { PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY,
					 .exclude_kernel = true };
	AUTO_CLOSE int fd = open_inheritable(dummy, 0, true);

	return (fd >= 0 || errno != EINVAL) && has_cookie_path(catalog);
}

struct error *inherited_uprobes_open(struct catalog *catalog)
{
	return error_wrap(dynamic_events_open(catalog), "cannot follow children");
}

/* Returns 0 or an errno. A child's exit would detach the program from an event that it inherits. */
static int give_to_thread(struct event_spread *spread, const struct family *family, pid_t thread)
{
	if (!spread->opened.links.count) {
		struct error *error = perf_attach(&spread->opened, 0, &spread->event, thread, -1);
		int code = error ? error->code : 0;

		error_free(error);
		if (code)
			return code;
	}

	int fd = open_inheritable(spread->event, thread, family->catalog->options->follow);

	if (fd < 0)
		return errno;
	vec_push(&spread->opened.links, fd);
	return 0;
}

static int give_to_new_threads(struct event_spread *spread, const struct family *family)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	pid_list members = { 0 }, threads = { 0 };

	family_list(family, &arena, &members);
	vec_for_each(member, &members)
		process_list_threads(*member, &arena, &threads);
	vec_for_each(thread, &threads) {
		void **is_tried = map_slot(&spread->threads, thread, sizeof(*thread));
		int code = *is_tried ? 0 : give_to_thread(spread, family, *thread);

		*is_tried = spread;
		if (code && code != ESRCH)
			return code;
	}
	return 0;
}

/* A thread may fork before its turn. One that gets the event twice still fires once. */
static int give_to_family(const struct uprobe_batch *batch, uint64_t id)
{
	struct attachment *attachment = batch->attachment;
	CLEANUP(spread_free)
	struct event_spread spread = {
		{ attachment->program_fd, .cookies = attachment->cookies },
		{ PERF_TYPE_TRACEPOINT, .config = id },
	};

	for (int round = 0; round < MOST_ROUNDS; round++) {
		size_t known = spread.threads.entries.count;
		int code = give_to_new_threads(&spread, batch->first->family);

		if (code)
			return code;
		if (spread.threads.entries.count == known)
			break;
	}
	while (spread.opened.links.count)
		vec_push(&attachment->links, vec_pop(&spread.opened.links));
	return 0;
}

static int define_and_give(const struct uprobe_batch *batch, size_t first, size_t count)
{
	struct catalog *catalog = batch->first->family->catalog;
	unsigned event = dynamic_events_name(catalog);
	uint64_t id = 0;
	int code = 0;

	for (size_t i = first; i < first + count && !code; i++)
		code = dynamic_events_add_uprobe(catalog, event, batch->sites.items[i]->detail,
						 batch->cookies.items[i]);
	code = code ?: dynamic_events_id(catalog, event, &id) ?: give_to_family(batch, id);
	if (code)
		dynamic_events_remove(catalog, event);
	return code;
}

static struct error *attach(struct attachment *attachment)
{
	return uprobe_attach_in_batches(attachment, define_and_give);
}

void inherited_uprobes_adopt(struct mechanism *mechanism)
{
	mechanism->name = "inherited uprobe";
	mechanism->attach_type = 0;
	mechanism->cookie = "inherited_uprobe_cookie";
	mechanism->attach = attach;
}
