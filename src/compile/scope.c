/* Which clauses a scope holds back, and the program that follows its cgroup. */
#include "abi/scope.h"

#include "compile/clause_usage.h"
#include "compile/passes.h"
#include "probe/attach/raw_tracepoint.h"
#include "process/cgroup.h"

bool scope_filters_clause(const struct options *options, const struct clause *clause)
{
	struct clause_usage usage = clause_usage_start(NULL);

	if (!options->scope || options->script_tests_scope || clause->is_source)
		return false;
	visit_expr(&usage.visitor, clause->predicate);
	return !usage.builtins[BUILTIN_IN_SCOPE] && !usage.builtins[BUILTIN_ANY_SCOPE];
}

bool probe_is_tick(const struct probe *probe)
{
	return probe_name_matches(&(struct probe_name){ "profile", "", "", "tick-*" },
				  &probe->name);
}

/* Under a scope, a tick shares its program only with other ticks. */
bool prog_fires_for_thread(const struct compiled_prog *prog)
{
	return prog->mechanism->attach &&
	       !(prog->probes.count && probe_is_tick(prog->probes.items[0]));
}

bool scope_filters_prog(const struct bpf_image *image, const struct compiled_prog *prog)
{
	vec_for_each(clause, &prog->clauses) {
		if (!scope_filters_clause(image->options, *clause))
			return false;
	}
	return prog->clauses.count && prog_fires_for_thread(prog);
}

static struct scope_path *reversed_path(struct arena *arena, const struct cgroup *cgroup)
{
	struct scope_path *reversed = ARENA_NEW(arena, struct scope_path, cgroup->top_id);
	char *path = arena_strdup(arena, cgroup->path), *next = (char *)reversed->names;

	for (char *slash; (slash = strrchr(path, '/')); *slash = '\0')
		next = stpcpy(next, slash + 1) + 1;
	return reversed;
}

void add_scope_program(struct bpf_image *image)
{
	static const struct mechanism mechanism = {
		.name = "the watch on new cgroups",
		.program_type = BPF_PROG_TYPE_RAW_TRACEPOINT,
		.attach = raw_tracepoint_attach,
	};
	static const struct site site = { .mechanism = &mechanism, .name = "cgroup_mkdir" };
	const struct cgroup *cgroup = image->options->scope;

	if (!cgroup || !*cgroup->path || image->memory.sealed)
		return;
	add_map(image, (struct map_spec){ "scope_path", BPF_MAP_TYPE_ARRAY, sizeof(int),
					  sizeof(struct scope_path), 1, BPF_F_RDONLY_PROG,
					  reversed_path(&image->arena, cgroup) });

	struct compiled_prog *prog = add_runtime_program(image, &mechanism, "scope_on_mkdir");

	vec_push_in(&image->arena, &prog->sites, &site);
}
