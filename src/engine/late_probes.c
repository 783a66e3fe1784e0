#include "engine/late_probes.h"

#include <inttypes.h>

#include "lang/script.h"
#include "probe/attach/hold.h"
#include "probe/attach/loader.h"
#include "probe/attach/write_guard.h"
#include "probe/family.h"
#include "probe/kernel.h"
#include "probe/path_watch.h"
#include "probe/user_object.h"

enum {
	POLL_PERIOD = 100000000
};

struct error *late_probes_start(struct late_probes *late, const struct loaded_image *loaded)
{
	following_start(&late->following, loaded);
	if (!user_objects_watched(loaded->image->catalog)->count &&
	    !loaded->image->tail_calls.pending)
		return NULL;

	/* A running process may have loaded something while the first probes were attached. */
	__atomic_add_fetch(&loaded_image_control(loaded)->holds.requested, 1, __ATOMIC_RELAXED);
	return holder_create(loaded_image_control(loaded), loaded->image->catalog, &late->holder);
}

uint64_t late_probes_timeout(struct catalog *catalog)
{
	bool polls = kernel_expects_modules(catalog) || write_guard_needs_polling(catalog) ||
		     path_watches(catalog)->count || user_objects_watched(catalog)->count;

	return polls ? POLL_PERIOD : UINT64_MAX;
}

/* Returns whether a counter that probes raise has moved past `seen`. */
static bool has_risen(const uint64_t *counter, uint64_t *seen)
{
	uint64_t before = *seen;

	*seen = __atomic_load_n(counter, __ATOMIC_ACQUIRE);
	return *seen != before;
}

static void report_expired_holds(struct late_probes *late, const struct loaded_image *loaded)
{
	if (has_risen(&loaded_image_control(loaded)->holds.expired, &late->holds_expired))
		notice("warning: a process could wait no longer for probes in the code that it "
		       "had "
		       "loaded, so calls may have been missed; read the output faster, or raise "
		       "holdtime");
}

static void report_timed_holds(struct late_probes *late, const struct loaded_image *loaded)
{
	if (has_risen(&loaded_image_control(loaded)->holds.timed, &late->holds_timed))
		notice("warning: %" PRIu64
		       " of the calls waited at a tail call while Dowse probed their caller, "
		       "which may have added a millisecond or more to their time",
		       late->holds_timed);
}

/* A process that was not stopped at exec() is still held in time if its ld.so is probed. */
static void report_unheld_exec(struct late_probes *late, const struct loaded_image *loaded)
{
	struct catalog *catalog = loaded->image->catalog;

	if (has_risen(&loaded_image_control(loaded)->holds.execs_unheld, &late->execs_unheld) &&
	    !loader_is_probed(catalog, catalog->target))
		notice("warning: pid %d ran another program before it could be "
		       "probed, so its first branches may have been missed",
		       catalog->target);
}

static bool find_loaded_code(struct late_probes *late, const struct loaded_image *loaded)
{
	struct catalog *catalog = loaded->image->catalog;

	following_check_leaders(&late->following, catalog, true);

	bool has_new_code = user_objects_renew(catalog, true);

	vec_for_each(watched, user_objects_watched(catalog))
		has_new_code |= user_objects_refresh(catalog, watched->pid);
	return following_find_code(&late->following, loaded) || has_new_code;
}

static bool poll_for_code(struct late_probes *late, struct catalog *catalog, uint64_t now)
{
	if (now - late->last_poll < POLL_PERIOD)
		return false;
	late->last_poll = now;
	following_check_leaders(&late->following, catalog, false);

	bool has_new_files =
		write_guard_needs_polling(catalog) && user_objects_renew(catalog, false);

	has_new_files |= path_watches_poll(catalog);
	return kernel_has_new_modules(catalog) || has_new_files;
}

struct error *late_probes_add(struct late_probes *late, struct loaded_image *loaded,
			      struct bpf_image *image)
{
	struct program *added;

	TRY(script_check_new_probes(late->script, &added));
	vec_for_each(clause, &added->clauses)
		vec_push_in(&image->arena, &image->program->clauses, *clause);
	TRY(bpf_image_extend(image));
	if (!late->holder)
		TRY(late_probes_start(late, loaded));
	TRY(loaded_image_attach(loaded));
	return following_attach(loaded);
}

/* A failure is only a warning, so that the probes already attached keep running. */
static void probe_new_code(struct late_probes *late, struct loaded_image *loaded,
			   struct bpf_image *image)
{
	user_stacks_preload(late->stacks);

	struct error *error = late->script ? late_probes_add(late, loaded, image) : NULL;

	if (error)
		late->script = NULL;
	error_report(error_wrap(error, "warning: no more probes will be added"));
	path_watches_report(image->catalog);
}

void late_probes_serve(struct late_probes *late, struct loaded_image *loaded,
		       struct bpf_image *image, uint64_t now)
{
	bool holds_threads = late->holder && holder_accept(late->holder);
	bool has_new_code = poll_for_code(late, image->catalog, now);
	size_t progs = image->progs.count;

	if (holds_threads) {
		return_sites_serve(&late->return_sites, loaded);
		report_unheld_exec(late, loaded);
		has_new_code |= find_loaded_code(late, loaded);
	}
	if (has_new_code)
		probe_new_code(late, loaded, image);

	/* A first thread that has exited meanwhile may have left the new probes without effect. */
	if (holds_threads && !family_note_breakpoints(family_of(image->catalog)) &&
	    find_loaded_code(late, loaded))
		probe_new_code(late, loaded, image);
	if (holds_threads)
		holder_release(late->holder);
	return_sites_sweep(&late->return_sites, loaded, now);
	following_report(&late->following, loaded, image->progs.count > progs);
	report_expired_holds(late, loaded);
}

void late_probes_finish(struct late_probes *late, const struct loaded_image *loaded)
{
	holder_destroy(TAKE(late->holder));
	return_sites_free(&late->return_sites);
	report_timed_holds(late, loaded);
	report_expired_holds(late, loaded);
	report_unheld_exec(late, loaded);
	following_report(&late->following, loaded, false);
}
