/* The programs and maps that a script gets if it calls branches(). */
#include "probe/branch/recorder.h"

#include <stdio.h>

#include "arch/arch.h"
#include "arch/condition.h"
#include "compile/clause_usage.h"
#include "compile/passes.h"

enum {
	MOST_THREADS = 64 * 1024, /* a ring is allocated when its thread first needs it */
};

static bool calls_branches(const struct bpf_image *image)
{
	struct clause_usage usage = clause_usage_start(NULL);

	vec_for_each(clause, &image->program->clauses)
		visit_clause(&usage.visitor, *clause);
	return usage.builtins[BUILTIN_BRANCHES];
}

/* The kernel names an address for %pS. */
static void write_console_formats(const struct branch_recorder *recorder,
				  struct branch_setup *setup)
{
	snprintf(setup->console_formats[CONSOLE_HEADING], CONSOLE_FORMAT_SIZE,
		 "dowse: the last %%u branches before the oops at %%pS, newest first (%s)",
		 recorder->source == BRANCHES_FROM_HARDWARE ? "hardware records, with the handler's"
							    : "software recorder");
	for (enum branch_kind kind = 0; kind <= BRANCH_TRAP; kind++)
		snprintf(setup->console_formats[CONSOLE_BRANCH + kind], CONSOLE_FORMAT_SIZE,
			 "dowse: %%4u  %-6s  from %%pS to %%pS", branch_kind_name(kind));
	snprintf(setup->console_formats[CONSOLE_STRAY], CONSOLE_FORMAT_SIZE,
		 "dowse:       ^ did not go back to its caller, %%pS");
}

static void add_constant_map(struct bpf_image *image, const char *name, const void *contents,
			     size_t size)
{
	add_map(image, (struct map_spec){ name, BPF_MAP_TYPE_ARRAY, sizeof(int), size, 1,
					  BPF_F_RDONLY_PROG, contents });
}

static void add_maps(struct bpf_image *image, const struct branch_recorder *recorder)
{
	uint64_t capacity = next_power_of_two(MAX(image->options->branchdepth, HARDWARE_RECORDS));
	uint32_t ring_size = sizeof(struct branch_ring) + capacity * sizeof(struct branch);
	struct branch_setup *setup = ARENA_NEW(
		&image->arena, struct branch_setup, image->catalog->target, arch_host()->pc,
		arch_host()->sp, condition_flags_offset(), recorder->hold_signal, recorder->lbr);

	write_console_formats(recorder, setup);
	image->recorder.mask = capacity - 1;
	add_constant_map(image, "branch_setup", setup, sizeof(*setup));
	add_constant_map(image, "blank_ring", NULL, ring_size);
	add_map(image, (struct map_spec){ "branch_rings", BPF_MAP_TYPE_HASH, sizeof(uint64_t),
					  ring_size, MOST_THREADS, BPF_F_NO_PREALLOC });
	add_map(image, (struct map_spec){ "branch_snapshots", BPF_MAP_TYPE_ARRAY, sizeof(int),
					  next_power_of_two(image->cpu_count) *
						  sizeof(struct hardware_snapshot),
					  1 });
}

static void add_hook(struct bpf_image *image, const struct hook *hook)
{
	const struct mechanism *mechanism = hook->sites.items[0].mechanism;
	struct compiled_prog *prog = add_runtime_program(image, mechanism, hook->program);

	prog->sleepable = mechanism->may_sleep;
	for (size_t i = 0; i < hook->sites.count; i++) {
		vec_push_in(&image->arena, &prog->sites, &hook->sites.items[i]);
		vec_push_in(&image->arena, &prog->cookies, i);
	}
	if (hook->table.count) {
		add_constant_map(image, "branch_sites", hook->table.items,
				 hook->table.count * sizeof(*hook->table.items));
		image->recorder.last_site = hook->table.count - 1;
	}
}

struct error *plan_recorder(struct bpf_image *image, hook_list *hooks)
{
	if (!calls_branches(image))
		return NULL;
	TRY(recorder_hooks(image->catalog, hooks));
	if (!image->recorder.mask)
		add_maps(image, recorder_of(image->catalog));
	return NULL;
}

void add_recorder_programs(struct bpf_image *image, const hook_list *hooks)
{
	vec_for_each(hook, hooks)
		add_hook(image, hook);
}
