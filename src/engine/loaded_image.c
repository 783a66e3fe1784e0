#include "engine/loaded_image.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "base/progress.h"
#include "base/thread.h"
#include "probe/attach/kprobe.h"
#include "probe/attach/write_guard.h"

enum {
	/* The kernel's verifier takes most of the time to start, but the machine has other work. */
	MOST_LOADING_THREADS = 4,
	PROGRAMS_PER_BATCH = 16,
};

/* Maps or programs that the kernel is asked for at the same time. */
struct load_batch {
	const struct loaded_image *loaded;
	VEC(struct load_job {
		uint32_t index;
		int fd;
		struct error *error;
	}) jobs;
};

static int *map_slot_of(struct loaded_image *loaded, uint32_t index)
{
	while (loaded->maps.count <= index)
		vec_push(&loaded->maps, -1);
	return &loaded->maps.items[index];
}

struct error *loaded_image_map(struct loaded_image *loaded, uint32_t index, int *fd)
{
	int *slot = map_slot_of(loaded, index);

	if (*slot < 0)
		TRY(create_map(&loaded->image->maps.items[index], slot));
	*fd = *slot;
	return NULL;
}

static size_t mapped_size(const struct loaded_image *loaded)
{
	return loaded->image->memory.frames;
}

static struct error *map_memory(struct loaded_image *loaded)
{
	int fd;

	TRY(loaded_image_map(loaded, MAP_MEMORY, &fd));

	void *memory = mmap(NULL, mapped_size(loaded), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (memory == MAP_FAILED)
		return error_system(errno, "cannot map the script's memory");
	loaded->memory = memory;
	loaded_image_control(loaded)->closed = true;
	return NULL;
}

static void load_batch_free(struct load_batch *batch)
{
	vec_for_each(job, &batch->jobs) {
		if (job->fd >= 0)
			close(job->fd);
		error_free(job->error);
	}
	vec_free(&batch->jobs);
}

static void load_batch_add(struct load_batch *batch, uint32_t index)
{
	vec_for_each(job, &batch->jobs) {
		if (job->index == index)
			return;
	}
	vec_push(&batch->jobs, { index, .fd = -1 });
}

static void load_batch_run(struct load_batch *batch, void (*job)(void *batch, size_t index))
{
	run_in_parallel(batch->jobs.count, MIN(processor_count(), MOST_LOADING_THREADS), job,
			batch);
}

static struct error *take_result(struct load_job *job, int *fd)
{
	*fd = job->fd;
	job->fd = -1;
	return TAKE(job->error);
}

static bool names_map(const struct bpf_insn *insn)
{
	return insn->code == LOAD_WIDE && insn->src_reg;
}

static void create_one_map(void *context, size_t index)
{
	struct load_batch *batch = context;
	struct load_job *job = &batch->jobs.items[index];

	job->error = create_map(&batch->loaded->image->maps.items[job->index], &job->fd);
}

static struct error *create_maps_for(struct loaded_image *loaded, const struct load_batch *programs)
{
	CLEANUP(load_batch_free) struct load_batch maps = { loaded };

	vec_for_each(job, &programs->jobs) {
		vec_for_each(insn, &loaded->image->progs.items[job->index]->code) {
			if (names_map(insn) && *map_slot_of(loaded, insn->imm) < 0)
				load_batch_add(&maps, insn->imm);
		}
	}
	load_batch_run(&maps, create_one_map);
	vec_for_each(job, &maps.jobs)
		TRY(take_result(job, map_slot_of(loaded, job->index)));
	return NULL;
}

static void load_one_program(void *context, size_t index)
{
	struct load_batch *batch = context;
	struct load_job *job = &batch->jobs.items[index];
	const struct compiled_prog *prog = batch->loaded->image->progs.items[job->index];
	AUTO_FREE struct bpf_insn *code = xcalloc(prog->code.count, sizeof(*code));

	for (size_t i = 0; i < prog->code.count; i++) {
		code[i] = prog->code.items[i];
		if (names_map(&code[i]))
			code[i].imm = batch->loaded->maps.items[code[i].imm];
	}
	job->error = load_program(prog, code, &job->fd);
}

static void keep_links(struct loaded_image *loaded, struct attachment *attachment)
{
	vec_for_each(link, &attachment->links)
		vec_push(&loaded->links, *link);
	vec_free(&attachment->links);
}

static struct error *attach(struct loaded_image *loaded, const struct compiled_prog *prog,
			    int program)
{
	struct attachment attachment = {
		.program_fd = program,
		.sites = prog->sites.items,
		.cookies = prog->cookies.items,
		.count = prog->sites.count,
		.options = loaded->image->options,
	};
	struct error *error = prog->mechanism->attach(&attachment);

	keep_links(loaded, &attachment);
	return error;
}

/* They are attached in order, as that is the order in which those of one event run. */
static struct error *attach_next_programs(struct loaded_image *loaded)
{
	const struct bpf_image *image = loaded->image;
	size_t first = loaded->programs.count;
	CLEANUP(load_batch_free) struct load_batch programs = { loaded };

	for (size_t i = first; i < MIN(first + PROGRAMS_PER_BATCH, image->progs.count); i++)
		load_batch_add(&programs, i);
	TRY(create_maps_for(loaded, &programs));
	load_batch_run(&programs, load_one_program);
	vec_for_each(job, &programs.jobs) {
		const struct compiled_prog *prog = image->progs.items[job->index];
		int fd;

		TRY(take_result(job, &fd));
		vec_push(&loaded->programs, fd);
		if (prog->mechanism->attach)
			TRY(attach(loaded, prog, fd));
	}
	return NULL;
}

/* Some probes take a file descriptor each. */
static void allow_many_descriptors(void)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit)) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

/* About how much the kernel takes for a map as soon as it is made. */
static uint64_t footprint(const struct map_spec *spec)
{
	enum {
		BUCKET_SIZE = 16,
		ELEMENT_OVERHEAD = 48
	};
	uint64_t each = spec->value_size;

	if (spec->flags & BPF_F_NO_PREALLOC)
		each = BUCKET_SIZE;
	else if (spec->type == BPF_MAP_TYPE_HASH)
		each += spec->key_size + BUCKET_SIZE + ELEMENT_OVERHEAD;
	return each * spec->max_entries;
}

/* The kernel would grant any size, and kill other processes to make room. */
static struct error *check_memory(const struct bpf_image *image)
{
	uint64_t total = 0, present = (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize();

	vec_for_each(spec, &image->maps)
		total += footprint(spec);
	if (total <= present / 4)
		return NULL;
	return error_new("tracing would take %lu MiB, over a quarter of this machine's memory: "
			 "lower bufsize, aggsize or dynvarsize",
			 total >> 20);
}

struct error *loaded_image_attach(struct loaded_image *loaded)
{
	const struct bpf_image *image = loaded->image;

	if (!loaded->memory) {
		TRY(check_memory(image));
		allow_many_descriptors();
		TRY(map_memory(loaded));
	}
	while (loaded->programs.count < image->progs.count)
		TRY(attach_next_programs(loaded));
	return NULL;
}

struct error *loaded_image_fire(const struct loaded_image *loaded, uint32_t probe_id)
{
	for (size_t i = 0; i < loaded->programs.count; i++) {
		const probe_list *probes = &loaded->image->progs.items[i]->probes;
		LIBBPF_OPTS(bpf_test_run_opts, options);

		if (probes->count && probes->items[0]->id == probe_id &&
		    bpf_prog_test_run_opts(loaded->programs.items[i], &options))
			return error_system(errno, "cannot fire %s", probes->items[0]->name.name);
	}
	return NULL;
}

uint64_t loaded_image_missed(const struct loaded_image *loaded)
{
	uint64_t missed = loaded->missed_by_closed_links;

	vec_for_each(link, &loaded->links)
		missed += kprobe_link_missed(*link);
	vec_for_each(program, &loaded->programs) {
		struct bpf_prog_info info = { 0 };
		uint32_t size = sizeof(info);

		if (!loaded->image->progs.items[program - loaded->programs.items]->may_be_skipped &&
		    !bpf_obj_get_info_by_fd(*program, &info, &size))
			missed += info.recursion_misses;
	}
	return missed;
}

static void close_links(struct loaded_image *loaded)
{
	enum {
		BATCH = 64
	};
	size_t count = loaded->links.count;
	CLEANUP(progress_end) struct progress progress = progress_begin("detaching probes", count);

	vec_for_each(link, &loaded->links)
		loaded->missed_by_closed_links += kprobe_link_missed(*link);
	for (size_t first = 0; first < count; first += BATCH) {
		close_together(loaded->links.items + first, MIN(BATCH, count - first));
		progress_reach(&progress, MIN(first + BATCH, count));
	}
	vec_free(&loaded->links);
}

void loaded_image_detach(struct loaded_image *loaded)
{
	struct attachment uprobes = { 0 };

	write_guard_take_links(loaded->image->catalog, &uprobes);
	keep_links(loaded, &uprobes);
	close_links(loaded);
	write_guard_release(loaded->image->catalog);
}

void loaded_image_free(struct loaded_image *loaded)
{
	loaded_image_detach(loaded);
	if (loaded->memory)
		munmap(loaded->memory, mapped_size(loaded));
	vec_for_each(program, &loaded->programs)
		close(*program);
	vec_for_each(map, &loaded->maps) {
		if (*map >= 0)
			close(*map);
	}
	vec_free(&loaded->programs);
	vec_free(&loaded->maps);
}
