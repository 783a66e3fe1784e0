/* The sizes of the maps that every run has. */
#include <unistd.h>

#include "compile/clause_usage.h"
#include "compile/passes.h"
#include "probe/attach/preemption.h"

enum {
	LARGEST_MEMORY = 256 << 20, /* the verifier allows no offset past twice this */
	LARGEST_BUFFER = 256 << 20,
	SMALLEST_BUFFER = 64,

	SHARED_FRAMES_SIZE = 128 * 1024,
	MOST_SHARED_FRAMES = 64,
	OVERLAP_FACTOR = 16,
	ROOM_FOR_LATE_PROBES = 8192,

	FEWEST_RECORDS = 64,

	FOLLOWED_THREADS = 32 * 1024,
};

uint32_t add_map(struct bpf_image *image, struct map_spec spec)
{
	vec_push_in(&image->arena, &image->maps, spec);
	return image->maps.count - 1;
}

static bool may_gain_probes(const struct bpf_image *image)
{
	vec_for_each(clause, &image->program->clauses) {
		if ((*clause)->may_gain_probes)
			return true;
	}
	return image->program->may_gain_clauses;
}

/* A thread keeps its frame while preempted or in a page fault, so many more are then needed. */
static uint64_t count_shared_frames(const struct bpf_image *image)
{
	uint64_t count =
		MIN(SHARED_FRAMES_SIZE / (image->memory.frame_size + 1), MOST_SHARED_FRAMES);
	bool overlap = may_gain_probes(image) && kernel_preempts(image->catalog);

	vec_for_each(prog, &image->progs) {
		overlap |= (*prog)->sleepable || (*prog)->may_suspend ||
			   ((*prog)->mechanism->may_sleep && kernel_preempts(image->catalog));
	}
	return align_up(MAX(overlap ? count * OVERLAP_FACTOR : count, 1), FRAMES_PER_BATCH);
}

static struct error *size_memory(struct bpf_image *image)
{
	struct memory_layout *memory = &image->memory;
	const struct options *options = image->options;
	uint64_t work = STRING_WORK_SIZE(options->strsize + 1);

	if (may_gain_probes(image))
		memory->frame_size = 2 * memory->frame_size + 8 * work + ROOM_FOR_LATE_PROBES;
	memory->frame_size = align_up(memory->frame_size, _Alignof(struct cpu_area));
	memory->shared_frames = count_shared_frames(image);

	uint64_t needs[] = { work, options->scratchsize, memory->frame_size,
			     memory->cpu_area_size };
	uint64_t frames = image->slot_count * FRAMES_PER_CPU + memory->shared_frames;

	for (size_t i = 0; i < ARRAY_SIZE(needs); i++)
		memory->reach = MAX(memory->reach, needs[i]);
	vec_for_each(map, &image->maps) {
		if (map->type == BPF_MAP_TYPE_HASH)
			memory->reach = MAX(memory->reach, MAX(map->key_size, map->value_size));
	}
	memory->mask = next_power_of_two(memory->frames + frames * memory->frame_size) - 1;
	if (memory->mask >= LARGEST_MEMORY)
		return error_new(
			"the script needs more than the limit of %d MiB for its variables and "
			"scratch space: lower strsize or scratchsize",
			LARGEST_MEMORY >> 20);

	image->maps.items[MAP_MEMORY] =
		(struct map_spec){ "memory",    BPF_MAP_TYPE_ARRAY,
				   sizeof(int), memory->mask + 1 + memory->reach,
				   1,           BPF_F_MMAPABLE };
	image->maps.items[MAP_ZEROS] =
		(struct map_spec){ "zeros", BPF_MAP_TYPE_ARRAY, sizeof(int), memory->reach,
				   1,       BPF_F_RDONLY_PROG };
	return NULL;
}

static bool fires_rarely(const struct probe *probe)
{
	return probe->id <= PROBE_END || !strncmp(probe->name.name, "tick-", strlen("tick-"));
}

static bool may_print_often(const struct bpf_image *image)
{
	vec_for_each(clause, &image->program->clauses) {
		struct clause_usage usage = clause_usage_start(NULL);
		bool often = (*clause)->may_gain_probes;

		visit_clause(&usage.visitor, *clause);
		vec_for_each(probe, &(*clause)->probes)
			often |= !fires_rarely(*probe);
		if (usage.records && (often || usage.loops))
			return true;
	}
	return false;
}

/* BEGIN and END run to their end before anything is read. */
static uint64_t size_of_all_actions(const struct bpf_image *image)
{
	uint64_t size = 0;

	vec_for_each(action, &image->actions)
		size += sizeof(struct record_header) + sizeof(uint64_t) + action->size;
	return size;
}

/* As in DTrace, a size that is too large is halved until it fits. */
static uint64_t affordable_buffer(const struct bpf_image *image, uint64_t size)
{
	uint64_t share = (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize() / 8 / image->slot_count;

	while (size > LARGEST_BUFFER || (size > BUSY_BUFFER && next_power_of_two(size) > share))
		size /= 2;
	return size;
}

static struct error *size_buffers(struct bpf_image *image)
{
	struct buffer_layout *buffers = &image->buffers;
	uint64_t needed = MAX(buffers->largest_record, SMALLEST_BUFFER);
	uint64_t chosen = may_print_often(image) ? BUSY_BUFFER : QUIET_BUFFER;

	chosen = MAX(chosen, MAX(needed * FEWEST_RECORDS, 2 * size_of_all_actions(image)));
	chosen = MIN(chosen, LARGEST_BUFFER);
	buffers->size = image->options->bufsize ?: chosen;
	if (image->options->bufsize && image->options->bufresize == RESIZE_AUTO)
		buffers->size = affordable_buffer(image, buffers->size);
	if (buffers->size < needed)
		return error_new("bufsize is too small: one record needs %lu bytes", needed);
	if (buffers->size > LARGEST_BUFFER)
		return error_new("bufsize is past the limit of %d MiB", LARGEST_BUFFER >> 20);

	/* Under this policy the engine keeps the last `bufsize`, and this buffer only feeds it. */
	if (image->options->bufpolicy == BUFFER_RING)
		buffers->size = MAX(buffers->size, chosen);
	if (may_gain_probes(image))
		needed = 2 * needed + ROOM_FOR_LATE_PROBES;
	buffers->largest_record = needed;
	buffers->mask = next_power_of_two(buffers->size) - 1;
	buffers->stride = align_up(buffers->mask + 1 + needed, getpagesize());

	image->maps.items[MAP_BUFFERS] =
		(struct map_spec){ "buffers",       BPF_MAP_TYPE_ARRAY, sizeof(int),
				   buffers->stride, image->slot_count,  BPF_F_MMAPABLE };
	return NULL;
}

struct error *size_maps(struct bpf_image *image)
{
	if (image->memory.sealed)
		return NULL;
	TRY(size_memory(image));
	TRY(size_buffers(image));
	size_unwind_maps(image);
	image->maps.items[MAP_DOORBELL] =
		(struct map_spec){ "doorbell", BPF_MAP_TYPE_RINGBUF, .max_entries = getpagesize() };
	image->maps.items[MAP_VTIMES] =
		(struct map_spec){ "vtimes", BPF_MAP_TYPE_HASH, sizeof(uint64_t), sizeof(uint64_t),
				   FOLLOWED_THREADS };
	add_map(image, (struct map_spec){ "code_cache", BPF_MAP_TYPE_ARRAY, sizeof(int),
					  CODE_CACHE_SLOTS * sizeof(uint64_t), 1 });

	/* Suspended firings keep their frames, and must leave some for the others. */
	add_map(image, (struct map_spec){ "suspended", BPF_MAP_TYPE_HASH, sizeof(uint64_t),
					  sizeof(uint64_t), image->memory.shared_frames / 2 });
	image->memory.sealed = true;
	return NULL;
}
