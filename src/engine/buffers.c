/*
 * Records leave the kernel in runs: stretches of one buffer whose times do not fall. A new
 * run starts where one probe interrupted another, so a merge of the runs is a full sort.
 */
#include "engine/buffers.h"

#include <errno.h>
#include <sys/mman.h>

struct buffer {
	uint8_t *bytes;   /* mapped once it has something */
	uint64_t latest;  /* the last record's time */
	uint64_t waiting; /* bytes in its runs */
};

struct run {
	uint8_t *bytes, *next, *end;
	uint32_t slot;
};

void buffers_open(struct buffers *buffers, const struct loaded_image *loaded)
{
	*buffers = (struct buffers){ loaded, .slots = xcalloc(loaded->image->slot_count,
							      sizeof(*buffers->slots)) };
}

void buffers_free(struct buffers *buffers)
{
	for (uint32_t slot = 0; buffers->slots && slot < buffers->loaded->image->slot_count;
	     slot++) {
		if (buffers->slots[slot].bytes)
			munmap(buffers->slots[slot].bytes, buffers->loaded->image->buffers.stride);
	}
	vec_for_each(run, &buffers->runs)
		free(run->bytes);
	vec_free(&buffers->runs);
	free(buffers->slots);
}

static struct error *map_buffer(const struct buffers *buffers, uint32_t slot)
{
	uint64_t stride = buffers->loaded->image->buffers.stride;
	void *bytes = mmap(NULL, stride, PROT_READ | PROT_WRITE, MAP_SHARED,
			   buffers->loaded->maps.items[MAP_BUFFERS], slot * stride);

	if (bytes == MAP_FAILED)
		return error_system(errno, "cannot map a buffer");
	buffers->slots[slot].bytes = bytes;
	return NULL;
}

/* Takes a run of records that start within `limit` bytes, and returns its size. */
static size_t take_run(struct buffers *buffers, uint32_t slot, uint8_t *start, size_t limit)
{
	struct buffer *buffer = &buffers->slots[slot];
	size_t size = 0;

	while (size < limit) {
		struct record_header *record = (struct record_header *)(start + size);
		uint64_t lead = __atomic_load_n(&record->lead, __ATOMIC_ACQUIRE);

		if (!lead || (size && record->timestamp < buffer->latest))
			break;
		buffer->latest = record->timestamp;
		size += lead & RECORD_SIZE_MASK;
	}
	if (size) {
		uint8_t *copy = memcpy(xreallocarray(NULL, size, 1), start, size);

		vec_push(&buffers->runs, { copy, copy, copy + size, slot });
		memset(start, 0, size);
		buffer->waiting += size;
	}
	return size;
}

struct error *buffers_collect(struct buffers *buffers, uint64_t *horizon)
{
	const struct bpf_image *image = buffers->loaded->image;

	for (uint32_t slot = 0; slot < image->slot_count; slot++) {
		struct buffer_positions *positions =
			loaded_image_buffer_positions(buffers->loaded, slot);
		uint64_t head = __atomic_load_n(&positions->head, __ATOMIC_ACQUIRE),
			 tail = positions->tail;
		struct buffer *buffer = &buffers->slots[slot];

		if (head == tail)
			continue;
		if (!buffer->bytes)
			TRY(map_buffer(buffers, slot));
		for (size_t taken = 1; taken && tail != head; tail += taken) {
			uint64_t offset = tail & image->buffers.mask;

			taken = take_run(buffers, slot, buffer->bytes + offset,
					 MIN(head - tail, image->buffers.mask + 1 - offset));
		}
		__atomic_store_n(&positions->tail, tail, __ATOMIC_RELEASE);
		if (tail != head)
			*horizon = MIN(*horizon, buffer->latest);
	}
	return NULL;
}

static struct record_header *first_of(const struct run *run)
{
	return (struct record_header *)run->next;
}

static struct record_header *pop_record(struct buffers *buffers, struct run *run)
{
	struct record_header *record = first_of(run);

	run->next += record->lead & RECORD_SIZE_MASK;
	buffers->slots[run->slot].waiting -= record->lead & RECORD_SIZE_MASK;
	return record;
}

static void free_spent_runs(struct buffers *buffers)
{
	size_t kept = 0;

	vec_for_each(run, &buffers->runs) {
		if (run->next == run->end)
			free(run->bytes);
		else
			buffers->runs.items[kept++] = *run;
	}
	buffers->runs.count = kept;
}

void buffers_keep_last(struct buffers *buffers, uint64_t size)
{
	vec_for_each(run, &buffers->runs) {
		while (run->next != run->end && buffers->slots[run->slot].waiting > size)
			pop_record(buffers, run);
	}
	free_spent_runs(buffers);
}

/* Equal times keep the order in which they were collected. */
static bool comes_before(const struct run *run, const struct run *other)
{
	uint64_t time = first_of(run)->timestamp, other_time = first_of(other)->timestamp;

	return time < other_time || (time == other_time && run < other);
}

static void sift_down(struct run **heap, size_t count, size_t at)
{
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		struct run *parent = heap[at];

		child += child + 1 < count && comes_before(heap[child + 1], heap[child]);
		if (!comes_before(heap[child], parent))
			return;
		heap[at] = heap[child];
		heap[child] = parent;
	}
}

struct error *buffers_merge(struct buffers *buffers, uint64_t horizon, record_fn *take,
			    void *argument)
{
	size_t count = 0;
	AUTO_FREE struct run **heap = xcalloc(buffers->runs.count, sizeof(*heap));
	struct error *error = NULL;

	vec_for_each(run, &buffers->runs) {
		if (first_of(run)->timestamp <= horizon)
			heap[count++] = run;
	}
	for (size_t i = count / 2; i--;)
		sift_down(heap, count, i);
	while (count && !error) {
		struct run *run = heap[0];

		error = take(argument, pop_record(buffers, run));
		if (run->next == run->end || first_of(run)->timestamp > horizon)
			heap[0] = heap[--count];
		sift_down(heap, count, 0);
	}
	free_spent_runs(buffers);
	return error;
}
