#include "probe/branch/recorder.h"

#include <signal.h>
#include <unistd.h>

#include "probe/attach/raw_tracepoint.h"
#include "probe/user_object.h"

static void destroy_recorder(void *recorder)
{
	map_free(&((struct branch_recorder *)recorder)->recorded);
}

struct branch_recorder *recorder_of(struct catalog *catalog)
{
	struct catalog_state *state = catalog_state(catalog, destroy_recorder);

	if (!state->value)
		state->value = arena_alloc(&catalog->arena, sizeof(struct branch_recorder));
	state->destroy = destroy_recorder;
	return state->value;
}

void recorder_hook_tracepoint(struct catalog *catalog, const char *tracepoint, const char *program,
			      hook_list *hooks)
{
	static const struct mechanism mechanism = {
		.name = "the branch recorder's tracepoint",
		.program_type = BPF_PROG_TYPE_RAW_TRACEPOINT,
		.attach = raw_tracepoint_attach,
	};
	struct hook hook = { program };

	vec_push_in(&catalog->arena, &hook.sites, { .mechanism = &mechanism, .name = tracepoint });
	vec_push_in(&catalog->arena, hooks, hook);
}

/* Hardware cannot be limited to some functions, so naming any asks for the software recorder. */
static struct error *choose_source(struct catalog *catalog, struct branch_recorder *recorder)
{
	const struct options *options = catalog->options;

	recorder->in_kernel = options->branchkernel || !catalog->target;
	recorder->source = options->branchsource;
	if (options->branchin.count && recorder->source == BRANCHES_FROM_HARDWARE)
		return error_usage("hardware branch records cannot be limited to some functions");
	if (options->branchin.count)
		recorder->source = BRANCHES_FROM_SOFTWARE;
	if (recorder->source != BRANCHES_FROM_EITHER)
		return NULL;

	struct error *lack = hardware_check(catalog);

	recorder->source = lack ? BRANCHES_FROM_SOFTWARE : BRANCHES_FROM_HARDWARE;
	recorder->no_hardware = lack ? arena_strdup(&catalog->arena, lack->message) : NULL;
	error_free(lack);
	return NULL;
}

struct error *recorder_hooks(struct catalog *catalog, hook_list *hooks)
{
	struct branch_recorder *recorder = recorder_of(catalog);
	bool is_first = recorder->source == BRANCHES_FROM_EITHER;

	if (is_first) {
		TRY(choose_source(catalog, recorder));
		recorder_hook_tracepoint(catalog, "sched_process_free", "branch_on_task_free",
					 hooks);
	}
	if (is_first && recorder->source == BRANCHES_FROM_SOFTWARE && !recorder->in_kernel) {
		/* Only our own child is stopped: any other parent would see the SIGSTOP. */
		if (user_process_is_started(catalog, catalog->target))
			recorder->hold_signal = SIGSTOP;
		user_objects_watch(catalog, catalog->target);
		recorder_hook_tracepoint(catalog, "sched_process_exec", "branch_on_exec", hooks);
	}
	if (recorder->source == BRANCHES_FROM_SOFTWARE)
		return software_hooks(catalog, hooks);
	return is_first ? hardware_hooks(catalog, hooks) : NULL;
}
