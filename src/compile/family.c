/* The programs that keep track of a process's children: see probe/family.h. */
#include "probe/family.h"

#include "compile/passes.h"
#include "probe/attach/raw_tracepoint.h"

static bool has_program(const struct bpf_image *image, const char *name)
{
	vec_for_each(prog, &image->progs) {
		if (map_get_string(&(*prog)->generated, name))
			return true;
	}
	return false;
}

static void hook_once(struct bpf_image *image, const char *tracepoint, const char *program)
{
	static const struct mechanism mechanism = {
		.name = "the watch on children",
		.program_type = BPF_PROG_TYPE_RAW_TRACEPOINT,
		.attach = raw_tracepoint_attach,
	};

	if (has_program(image, program))
		return;

	struct compiled_prog *prog = add_runtime_program(image, &mechanism, program);

	vec_push_in(
		&image->arena, &prog->sites,
		ARENA_NEW(&image->arena, struct site, .mechanism = &mechanism, .name = tracepoint));
}

uint64_t clauses_of_target_alone(const struct compiled_prog *prog)
{
	const struct site *site = prog->sites.count ? prog->sites.items[0] : NULL;
	uint64_t clauses = 0;

	/* The providers whose names carry a pid are the ones that a script's author chose. */
	if (!prog->probes.count || !site || !site->is_of_target_alone ||
	    site->probe->provider->name)
		return 0;
	vec_for_each(clause, &prog->clauses)
		clauses |= CLAUSE_BIT((*clause)->number);
	return clauses;
}

void add_family_programs(struct bpf_image *image)
{
	struct catalog *catalog = image->catalog;

	if (family_leaves_out_children(catalog))
		hook_once(image, "task_newtask",
			  catalog->pid_namespace ? "target_on_fork_in_namespace"
						 : "target_on_fork");
	if (!family_of(catalog)->is_in_use || image->family_map)
		return;
	image->family_map =
		add_map(image, (struct map_spec){ "family", BPF_MAP_TYPE_ARRAY, sizeof(int),
						  sizeof(struct family_map), 1, BPF_F_MMAPABLE });
	hook_once(image, "sched_process_fork", "family_on_fork");
	hook_once(image, "sched_process_exec", "family_on_exec");
}
