#include "engine/kernel.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "base/progress.h"
#include "probe/kprobe.h"
#include "probe/write_guard.h"

struct error *kernel_map(struct loaded_image *kernel, uint32_t index, int *fd)
{
	while (kernel->maps.count <= index)
		vec_push(&kernel->maps, -1);
	if (kernel->maps.items[index] < 0)
		TRY(create_map(&kernel->image->maps.items[index], &kernel->maps.items[index]));
	*fd = kernel->maps.items[index];
	return NULL;
}

static size_t mapped_size(const struct loaded_image *kernel)
{
	return kernel->image->memory.frames;
}

static struct error *map_memory(struct loaded_image *kernel)
{
	int fd;

	TRY(kernel_map(kernel, MAP_MEMORY, &fd));

	void *memory = mmap(NULL, mapped_size(kernel), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (memory == MAP_FAILED)
		return error_system(errno, "cannot map the script's memory");
	kernel->memory = memory;
	kernel_control(kernel)->closed = true;
	return NULL;
}

static struct error *load(struct loaded_image *kernel, const struct executable *executable)
{
	AUTO_FREE struct bpf_insn *code = xcalloc(executable->code.count, sizeof(*code));
	int fd;

	for (size_t i = 0; i < executable->code.count; i++) {
		code[i] = executable->code.items[i];
		if (code[i].code == LOAD_WIDE && code[i].src_reg)
			TRY(kernel_map(kernel, code[i].imm, &code[i].imm));
	}
	TRY(load_program(executable, code, &fd));
	vec_push(&kernel->programs, fd);
	return NULL;
}

static void keep_links(struct loaded_image *kernel, struct attachment *attachment)
{
	vec_for_each(link, &attachment->links)
		vec_push(&kernel->links, *link);
	vec_free(&attachment->links);
}

static struct error *attach(struct loaded_image *kernel, const struct executable *executable,
			    int program)
{
	struct attachment attachment = {
		.program_fd = program,
		.sites = executable->sites.items,
		.cookies = executable->cookies.items,
		.count = executable->sites.count,
		.options = kernel->image->options,
	};
	struct error *error = executable->mechanism->attach(&attachment);

	keep_links(kernel, &attachment);
	return error;
}

/* Some probes take a descriptor each. */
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

struct error *kernel_attach(struct loaded_image *kernel)
{
	const struct bpf_image *image = kernel->image;

	if (!kernel->memory) {
		TRY(check_memory(image));
		allow_many_descriptors();
		TRY(map_memory(kernel));
	}
	while (kernel->programs.count < image->executables.count) {
		const struct executable *executable =
			image->executables.items[kernel->programs.count];

		TRY(load(kernel, executable));
		if (executable->mechanism->attach)
			TRY(attach(kernel, executable, vec_last(&kernel->programs)));
	}
	return NULL;
}

struct error *kernel_fire(const struct loaded_image *kernel, uint32_t probe_id)
{
	for (size_t i = 0; i < kernel->programs.count; i++) {
		const probe_list *probes = &kernel->image->executables.items[i]->probes;
		LIBBPF_OPTS(bpf_test_run_opts, options);

		if (probes->count && probes->items[0]->id == probe_id &&
		    bpf_prog_test_run_opts(kernel->programs.items[i], &options))
			return error_system(errno, "cannot fire %s", probes->items[0]->name.name);
	}
	return NULL;
}

uint64_t kernel_missed(const struct loaded_image *kernel)
{
	uint64_t missed = kernel->missed_by_closed_links;

	vec_for_each(link, &kernel->links)
		missed += kprobe_link_missed(*link);
	vec_for_each(program, &kernel->programs) {
		struct bpf_prog_info info = { 0 };
		uint32_t size = sizeof(info);

		if (!bpf_obj_get_info_by_fd(*program, &info, &size))
			missed += info.recursion_misses;
	}
	return missed;
}

static void close_links(struct loaded_image *kernel)
{
	enum {
		BATCH = 64
	};
	size_t count = kernel->links.count;
	CLEANUP(progress_end) struct progress progress = progress_begin("detaching probes", count);

	vec_for_each(link, &kernel->links)
		kernel->missed_by_closed_links += kprobe_link_missed(*link);
	for (size_t first = 0; first < count; first += BATCH) {
		close_together(kernel->links.items + first, MIN(BATCH, count - first));
		progress_reach(&progress, MIN(first + BATCH, count));
	}
	vec_free(&kernel->links);
}

void kernel_detach(struct loaded_image *kernel)
{
	struct attachment uprobes = { 0 };

	write_guard_take_links(kernel->image->catalog, &uprobes);
	keep_links(kernel, &uprobes);
	close_links(kernel);
	write_guard_release(kernel->image->catalog);
}

void kernel_free(struct loaded_image *kernel)
{
	kernel_detach(kernel);
	if (kernel->memory)
		munmap(kernel->memory, mapped_size(kernel));
	vec_for_each(program, &kernel->programs)
		close(*program);
	vec_for_each(map, &kernel->maps) {
		if (*map >= 0)
			close(*map);
	}
	vec_free(&kernel->programs);
	vec_free(&kernel->maps);
}
