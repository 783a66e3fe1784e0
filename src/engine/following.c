#include "engine/following.h"

#include "probe/attach/loader.h"
#include "probe/family.h"

enum {
	/* For a moment, a process that exits or runs exec() may look leaderless too. */
	SURELY_LEADERLESS = 2
};

/* This costs less than a scan of /proc, but not every kernel has it. */
static bool lists_children(struct catalog *catalog)
{
	const struct process *target = user_process(catalog, catalog->target);
	AUTO_FREE char *name = xasprintf("task/%d/children", catalog->target);
	CLEANUP(text_free) struct text children = { 0 };

	if (target)
		error_free(process_read(target, name, &children));
	return children.length;
}

void following_start(struct following *following, const struct loaded_image *loaded)
{
	struct catalog *catalog = loaded->image->catalog;

	following->has_started = true;
	following->target_had_children =
		family_leaves_out_children(catalog) && lists_children(catalog);
}

struct error *following_attach(struct loaded_image *loaded)
{
	struct family *family = family_of(loaded->image->catalog);
	int map;

	if (!loaded->image->family_map || family->map)
		return NULL;
	TRY(loaded_image_map(loaded, loaded->image->family_map, &map));
	return family_share(family, map);
}

static bool find_code_of_all(struct family *family)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	pid_list pids = { 0 };
	bool has_new_code = false;

	family_list(family, &arena, &pids);
	vec_for_each(pid, &pids)
		has_new_code |= user_objects_add_relative(family->catalog, family->root, *pid,
							  &arena, &(process_file_list){ 0 });
	return has_new_code;
}

static void warn_of_exec(struct following *following, pid_t pid)
{
	if (!following->has_warned_of_exec)
		notice("warning: pid %d could not be held as it ran another program, which is "
		       "static or has another dynamic linker; its first calls may have been missed",
		       pid);
	following->has_warned_of_exec = true;
}

/* The branch recorder has its own way to hold the target, and its own warning. */
static bool is_recorders_exec(const struct loaded_image *loaded, pid_t pid)
{
	const struct holds *holds = &loaded_image_control(loaded)->holds;

	return pid == loaded->image->catalog->target &&
	       (holds->execs_stopped || holds->execs_unheld);
}

static bool find_code_of_requester(struct following *following, const struct loaded_image *loaded,
				   uint64_t request)
{
	struct catalog *catalog = loaded->image->catalog;
	CLEANUP(arena_free) struct arena arena = { 0 };
	pid_t root = family_of(catalog)->root, thread = request % HOLD_AFTER_EXEC;
	pid_t pid = process_of_thread(thread);
	process_file_list files = { 0 };

	/* Another process that a probe names waits in the same queue. */
	if (pid && !family_has(family_of(catalog), pid))
		return false;

	bool has_new_code = pid && user_objects_add_relative(catalog, root, pid, &arena, &files);

	if (!(request & HOLD_AFTER_EXEC) || is_recorders_exec(loaded, thread))
		return has_new_code;
	if (!files.count)
		warn_of_exec(following, thread);
	else if (!loader_is_probed_among(catalog, root, &files))
		following->unheld = pid;
	return has_new_code;
}

bool following_find_code(struct following *following, const struct loaded_image *loaded)
{
	const volatile struct holds *holds = &loaded_image_control(loaded)->holds;
	struct family *family = family_of(loaded->image->catalog);
	bool has_new_code = false, has_unknown = false;

	if (!family->map || !loaded->image->options->follow)
		return false;
	for (uint64_t ticket = holds->served + 1; ticket <= holds->begun; ticket++) {
		uint64_t request = holds->requests[ticket % HOLD_REQUESTS];

		if (request >> HOLD_TICKET_SHIFT == ticket)
			has_new_code |= find_code_of_requester(following, loaded, request);
		else
			has_unknown = true;
	}
	return (has_unknown && find_code_of_all(family)) || has_new_code;
}

static void lose_leader(struct family *family, pid_t pid)
{
	if (pid == family->root && family_outlive_leader(family))
		return;
	notice("warning: the first thread of pid %d has exited, so its probes may miss calls; %s",
	       pid, pid == family->root ? family->shortfall : "trace it alone, with -p");
}

void following_check_leaders(struct following *following, struct catalog *catalog, bool is_loading)
{
	struct family *family = family_of(catalog);
	bool has_news = false;

	vec_for_each(watched, user_objects_watched(catalog)) {
		const struct process *process = user_process(catalog, watched->pid);

		if (!process || watched->times_leaderless >= SURELY_LEADERLESS)
			continue;
		if (process_is_leaderless(process))
			watched->times_leaderless += is_loading ? SURELY_LEADERLESS : 1;
		else
			watched->times_leaderless = 0;
		if (watched->times_leaderless >= SURELY_LEADERLESS) {
			lose_leader(family, watched->pid);
			has_news = true;
		}
	}
	if (has_news || is_loading)
		following->has_lost_probes |= family_drop_dead_probes(family);
}

void following_report(struct following *following, const struct loaded_image *loaded,
		      bool has_new_probes)
{
	const struct family *family = family_of(loaded->image->catalog);

	if (following->has_lost_probes)
		notice("warning: the first thread of pid %d has exited, and this kernel took the "
		       "probes away; they are put back, but calls may have been missed",
		       family->root);
	following->has_lost_probes = false;
	if (following->unheld && has_new_probes)
		warn_of_exec(following, following->unheld);
	following->unheld = 0;
	if (family->method != FAMILY_INHERITS || !family->map || following->has_warned_of_escape ||
	    !__atomic_load_n(&family->map->unprobed_execs, __ATOMIC_RELAXED))
		return;
	following->has_warned_of_escape = following->has_warned_of_exec = true;
	notice("warning: a followed process ran a set-user-ID or unreadable program, so the kernel "
	       "took the probes from it and its children; trace it with -p");
}

/* A clause that waits for its probes under -Z may have waited for a child's program. */
static uint64_t clauses_that_should_fire(const struct bpf_image *image)
{
	uint64_t expected = 0, waiting = 0, matched = 0;

	vec_for_each(prog, &image->progs)
		expected |= clauses_of_target_alone(*prog);
	vec_for_each(clause, &image->program->clauses) {
		if ((*clause)->probes.count)
			matched |= CLAUSE_BIT((*clause)->number);
		else if ((*clause)->may_gain_probes)
			waiting |= CLAUSE_BIT((*clause)->number);
	}
	return expected | (waiting & ~matched);
}

static bool target_had_children(const struct following *following,
				const struct loaded_image *loaded)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	struct catalog *catalog = loaded->image->catalog;
	const struct process *target = user_process(catalog, catalog->target);
	pid_list tree = { 0 };

	if (following->target_had_children || loaded_image_control(loaded)->target_has_forked)
		return true;
	if (target && !target->is_started && process_state(target) == PROCESS_ALIVE)
		process_list_tree(catalog->target, &arena, &tree);
	return tree.count > 1;
}

/* A program that did not wait may have come and gone since the last ticket was served. */
static void report_last_execs(struct following *following, const struct loaded_image *loaded)
{
	const struct holds *holds = &loaded_image_control(loaded)->holds;

	for (size_t i = 0; i < HOLD_REQUESTS; i++) {
		uint64_t request = holds->requests[i];
		pid_t pid = request % HOLD_AFTER_EXEC;

		if (request >> HOLD_TICKET_SHIFT > holds->served && request & HOLD_AFTER_EXEC &&
		    !is_recorders_exec(loaded, pid) && !process_exists(pid))
			warn_of_exec(following, pid);
	}
}

void following_finish(struct following *following, const struct loaded_image *loaded)
{
	const struct bpf_image *image = loaded->image;
	struct catalog *catalog = image->catalog;
	const char *shortfall = family_of(catalog)->shortfall;

	if (image->options->follow)
		report_last_execs(following, loaded);
	if (!following->has_started || !family_leaves_out_children(catalog))
		return;
	if (image->options->follow) {
		if (shortfall && target_had_children(following, loaded))
			notice("warning: probes missed the children of pid %d: %s", catalog->target,
			       shortfall);
	} else if (clauses_that_should_fire(image) & ~loaded_image_control(loaded)->fired &&
		   target_had_children(following, loaded)) {
		notice("a probe of pid %d never fired, but that process had children; -x follow "
		       "probes them too",
		       catalog->target);
	}
}
