/* The pipeline. */
#include <bpf/libbpf.h>
#include <sys/sysinfo.h>

#include "compile/passes.h"

struct error *bpf_image_extend(struct bpf_image *image)
{
	size_t first_new = image->progs.count;
	hook_list hooks = { 0 };

	TRY(plan_recorder(image, &hooks));
	TRY(group_sites(image));
	add_resumers(image);
	add_recorder_programs(image, &hooks);
	add_family_programs(image);
	add_scope_program(image);
	if (!image->memory.sealed)
		TRY(plan_storage(image));
	for (size_t i = first_new; i < image->progs.count; i++)
		TRY(generate_code(image, image->progs.items[i]));
	TRY(size_maps(image));
	for (size_t i = first_new; i < image->progs.count; i++)
		TRY(link_prog(image, image->progs.items[i]));
	return NULL;
}

struct error *bpf_image_create(struct program *program, struct catalog *catalog,
			       struct bpf_image **result)
{
	CLEANUP(bpf_image_free_at) struct bpf_image *image = xcalloc(1, sizeof(*image));
	int cpu_count = libbpf_num_possible_cpus();

	if (cpu_count < 0)
		return error_system(-cpu_count, "cannot count the CPUs; is /sys mounted?");
	if (cpu_count > MAX_CPUS)
		return error_new("this machine can have %d CPUs, past the limit of %d", cpu_count,
				 MAX_CPUS);
	if (catalog->options->cpu >= cpu_count)
		return error_new("there is no CPU %ld: they are numbered 0 to %d",
				 catalog->options->cpu, cpu_count - 1);
	image->program = program;
	image->catalog = catalog;
	image->options = catalog->options;
	image->cpu_count = cpu_count;
	image->slot_count = MIN(get_nprocs(), cpu_count);
	for (int i = 0; i < FIXED_MAP_COUNT; i++)
		add_map(image, (struct map_spec){ 0 });

	TRY(runtime_load(&image->arena, &image->runtime));
	TRY(bpf_image_extend(image));
	*result = TAKE(image);
	return NULL;
}

void bpf_image_free(struct bpf_image *image)
{
	vec_for_each(prog, &image->progs)
		map_free(&(*prog)->generated);
	map_free(&image->enablings);
	map_free(&image->action_ids);
	map_free(&image->runtime);
	arena_free(&image->arena);
	free(image);
}
