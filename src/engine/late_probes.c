#include "engine/late_probes.h"

#include <signal.h>

#include "lang/script.h"
#include "probe/kernel.h"
#include "probe/user_object.h"

enum {
	MODULE_CHECK_PERIOD = 100000000
};

static bool loader_has_run(struct late_probes *late, const struct kernel *kernel)
{
	uint64_t before = late->loader_changes;

	late->loader_changes =
		__atomic_load_n(&kernel_control(kernel)->loader_changes, __ATOMIC_ACQUIRE);
	return late->loader_changes != before;
}

static void release_processes(struct catalog *catalog)
{
	vec_for_each(watched, user_objects_watched(catalog)) {
		if (watched->hold_signal)
			kill(watched->pid, SIGCONT);
	}
}

static struct error *add_probes(struct script *script, struct kernel *kernel, struct image *image)
{
	struct program *added;

	TRY(script_check_new_probes(script, &added));
	vec_for_each(clause, &added->clauses)
		vec_push_in(&image->arena, &image->program->clauses, *clause);
	TRY(image_extend(image));
	return kernel_attach(kernel);
}

uint64_t late_probes_patience(struct catalog *catalog)
{
	return kernel_expects_modules(catalog) ? MODULE_CHECK_PERIOD : UINT64_MAX;
}

static bool has_new_modules(struct late_probes *late, struct catalog *catalog, uint64_t now)
{
	if (now - late->modules_checked < MODULE_CHECK_PERIOD)
		return false;
	late->modules_checked = now;
	return kernel_has_new_modules(catalog);
}

void late_probes_serve(struct late_probes *late, struct kernel *kernel, struct image *image,
		       uint64_t now)
{
	bool has_new_code = has_new_modules(late, image->catalog, now);
	bool holds_processes = loader_has_run(late, kernel);

	if (!holds_processes && !has_new_code)
		return;
	vec_for_each(watched, user_objects_watched(image->catalog))
		has_new_code |= user_objects_refresh(image->catalog, watched->pid);

	if (has_new_code)
		user_stacks_preload(late->stacks);

	/* What is being traced already is worth more than the new probes. */
	struct error *error =
		has_new_code && late->script ? add_probes(late->script, kernel, image) : NULL;

	if (error)
		late->script = NULL;
	error_report(error_wrap(error, "warning: no more probes will be added"));
	if (holds_processes)
		release_processes(image->catalog);
}

void late_probes_finish(struct late_probes *late, const struct kernel *kernel)
{
	if (loader_has_run(late, kernel))
		release_processes(kernel->image->catalog);
}
