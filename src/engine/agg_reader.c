#include "engine/agg_reader.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "probe/attach/preemption.h"

enum {
	BATCH_SIZE = 256 * 1024,
	FEWEST_IN_BATCH = 32
};

/* One CPU's value for one key in one generation, read but not yet asked for. */
struct agg_sample {
	uint32_t cpu, generation;
	uint64_t words[]; /* the value, then the key */
};

struct agg_state {
	uint32_t ended;                   /* by agg_reader_end_generations() */
	uint32_t read_below;              /* every earlier generation has been read */
	VEC(struct agg_sample *) samples; /* by generation, the latest first */
};

static struct aggregation *aggregation_at(const struct agg_reader *reader, size_t index)
{
	return reader->loaded->image->program->aggregations.items[index];
}

static size_t aggregation_count(const struct agg_reader *reader)
{
	return reader->states ? reader->loaded->image->program->aggregations.count : 0;
}

void agg_reader_open(struct agg_reader *reader, struct loaded_image *loaded)
{
	size_t count = loaded->image->program->aggregations.count;
	uint32_t cpus_apart = loaded->image->options->aggpercpu ? loaded->image->cpu_count : 0;

	*reader = (struct agg_reader){ loaded, xcalloc(count, sizeof(*reader->states)),
				       .quiescer = { loaded } };
	for (size_t i = 0; i < count; i++)
		aggregation_at(reader, i)->table =
			agg_table_create(aggregation_at(reader, i), cpus_apart);
}

void agg_reader_free(struct agg_reader *reader)
{
	for (size_t i = 0; i < aggregation_count(reader); i++) {
		vec_for_each(sample, &reader->states[i].samples)
			free(*sample);
		vec_free(&reader->states[i].samples);
		agg_table_destroy(TAKE(aggregation_at(reader, i)->table));
	}
	free(reader->states);
	quiescer_free(&reader->quiescer);
}

/* Generations wrap around. */
static bool is_earlier(uint32_t generation, uint32_t other)
{
	return (int32_t)(generation - other) < 0;
}

static void keep_sample(struct agg_state *state, const struct aggregation *aggregation,
			uint32_t cpu, uint32_t generation, const void *key, const void *value)
{
	size_t words = aggregation_words(aggregation);
	struct agg_sample *sample =
		xcalloc(1, sizeof(*sample) + words * sizeof(uint64_t) + aggregation->key_size);

	sample->cpu = cpu;
	sample->generation = generation;
	memcpy(sample->words, value, words * sizeof(uint64_t));
	memcpy(sample->words + words, key, aggregation->key_size);
	vec_push(&state->samples, sample);
}

/* Overwrites the key. */
static void add_to_table(struct agg_reader *reader, const struct aggregation *aggregation,
			 uint32_t cpu, void *key, const uint64_t *value)
{
	user_stacks_resolve(reader->stacks, aggregation->keys.items, aggregation->keys.count, key);
	agg_table_add(aggregation->table, cpu, key, value);
}

/* Returns whether the entry was taken, and must now be deleted. */
static bool take_entry(struct agg_reader *reader, uint64_t *key, const uint64_t *value)
{
	uint16_t cpu = key[0], index = key[0] >> KEY_INDEX_SHIFT;
	uint32_t generation = key[0] >> KEY_GENERATION_SHIFT;
	const struct aggregation_storage *storage = &reader->loaded->image->aggregations[index];
	const struct aggregation *aggregation = aggregation_at(reader, index);
	struct agg_state *state = &reader->states[index];

	if (!reader->complete && !is_earlier(generation, state->read_below))
		return false;
	if (storage->generation)
		keep_sample(state, aggregation, cpu, generation, key + 1, value);
	else
		add_to_table(reader, aggregation, cpu, key + 1, value);
	__atomic_fetch_sub(&loaded_image_cpu_area(reader->loaded, cpu)->aggregation_used,
			   storage->cost, __ATOMIC_RELAXED);
	return !reader->complete;
}

struct map_batch {
	const struct loaded_image *loaded;
	int fd;
	uint32_t cursor;
	char *keys, *values;
};

/* These two return 0 or a negative errno. */
static int read_batch(struct map_batch *batch, uint32_t *count)
{
	CLEANUP(boost_end) struct priority_boost boost = boost_begin(batch->loaded);

	return bpf_map_lookup_batch(batch->fd, &batch->cursor, &batch->cursor, batch->keys,
				    batch->values, count, NULL);
}

static int delete_batch(const struct map_batch *batch, uint32_t count)
{
	CLEANUP(boost_end) struct priority_boost boost = boost_begin(batch->loaded);

	return bpf_map_delete_batch(batch->fd, batch->keys, &count, NULL);
}

static struct error *read_map(struct agg_reader *reader, const struct map_spec *spec, int fd)
{
	uint32_t most = MAX(BATCH_SIZE / (spec->key_size + spec->value_size), FEWEST_IN_BATCH);
	AUTO_FREE char *keys = xcalloc(most, spec->key_size),
		       *values = xcalloc(most, spec->value_size);
	struct map_batch batch = { reader->loaded, fd, .keys = keys, .values = values };

	for (bool more = true; more;) {
		uint32_t count = most, taken = 0;
		int result = read_batch(&batch, &count);

		more = !result;
		if (!more && result != -ENOENT)
			return error_system(-result, "cannot read the aggregations");
		for (size_t i = 0; i < count; i++) {
			char *key = keys + i * spec->key_size;

			if (take_entry(reader, (uint64_t *)key,
				       (uint64_t *)(values + i * spec->value_size)))
				memmove(keys + (size_t)taken++ * spec->key_size, key,
					spec->key_size);
		}
		if (taken && (result = delete_batch(&batch, taken)))
			return error_system(-result, "cannot clear the aggregations");
	}
	return NULL;
}

static int latest_first(const void *a, const void *b)
{
	return (int32_t)((*(struct agg_sample *const *)b)->generation -
			 (*(struct agg_sample *const *)a)->generation);
}

static struct error *read_maps(struct agg_reader *reader)
{
	const struct loaded_image *loaded = reader->loaded;
	AUTO_FREE bool *wanted = xcalloc(loaded->image->maps.count, sizeof(*wanted));

	for (size_t i = 0; i < aggregation_count(reader); i++) {
		const struct aggregation_storage *storage = &loaded->image->aggregations[i];

		if (storage->map && (storage->generation || reader->complete))
			wanted[storage->map] = wanted[storage->reserve] = true;
	}
	for (size_t i = 0; i < loaded->maps.count; i++) {
		if (wanted[i] && loaded->maps.items[i] >= 0)
			TRY(read_map(reader, &loaded->image->maps.items[i], loaded->maps.items[i]));
	}
	for (size_t i = 0; i < aggregation_count(reader); i++)
		vec_sort(&reader->states[i].samples, latest_first);
	return NULL;
}

/* Reads every generation that has ended, so that one wait serves all the cuts made so far. */
static struct error *read_ended_generations(struct agg_reader *reader)
{
	const struct loaded_image *loaded = reader->loaded;

	for (size_t i = 0; i < aggregation_count(reader); i++) {
		uint32_t counter = loaded->image->aggregations[i].generation;

		if (counter)
			reader->states[i].read_below = __atomic_load_n(
				(uint64_t *)(loaded->memory + counter), __ATOMIC_ACQUIRE);
	}
	/* A probe may have read an old generation and not yet have added to it. */
	if (!loaded_image_control(loaded)->closed || kernel_preempts(loaded->image->catalog))
		TRY(quiesce(&reader->quiescer));
	return read_maps(reader);
}

static void add_earliest(struct agg_reader *reader, const struct aggregation *aggregation)
{
	AUTO_FREE struct agg_sample *sample = vec_pop(&reader->states[aggregation->index].samples);

	add_to_table(reader, aggregation, sample->cpu,
		     sample->words + aggregation_words(aggregation), sample->words);
}

struct error *agg_read_through(struct agg_reader *reader, const struct aggregation *aggregation,
			       uint32_t generation)
{
	struct agg_state *state = &reader->states[aggregation->index];

	if (!reader->complete && !is_earlier(generation, state->read_below))
		TRY(read_ended_generations(reader));
	while (state->samples.count &&
	       !is_earlier(generation, vec_last(&state->samples)->generation))
		add_earliest(reader, aggregation);
	return NULL;
}

static uint32_t end_generation(const struct agg_reader *reader, size_t index)
{
	const struct loaded_image *loaded = reader->loaded;
	uint32_t counter = loaded->image->aggregations[index].generation;

	return __atomic_fetch_add((uint64_t *)(loaded->memory + counter), 1, __ATOMIC_SEQ_CST);
}

void agg_reader_end_generations(struct agg_reader *reader)
{
	for (size_t i = 0; i < aggregation_count(reader); i++)
		reader->states[i].ended = end_generation(reader, i);
}

struct error *agg_read_ended(struct agg_reader *reader)
{
	for (size_t i = 0; i < aggregation_count(reader); i++)
		TRY(agg_read_through(reader, aggregation_at(reader, i), reader->states[i].ended));
	return NULL;
}

struct error *agg_read_user_stacks(struct agg_reader *reader)
{
	const struct aggregation_storage *storage = reader->loaded->image->aggregations;
	bool any = false;

	for (size_t i = 0; i < aggregation_count(reader); i++) {
		if (aggregation_has_user_stack(aggregation_at(reader, i))) {
			end_generation(reader, i);
			any = true;
		}
	}
	if (any)
		TRY(read_ended_generations(reader));
	for (size_t i = 0; i < aggregation_count(reader); i++) {
		while (!storage[i].is_cut && reader->states[i].samples.count)
			add_earliest(reader, aggregation_at(reader, i));
	}
	return NULL;
}

struct error *agg_read_rest(struct agg_reader *reader)
{
	const struct bpf_image *image = reader->loaded->image;

	reader->complete = true;
	for (size_t i = 0; i < aggregation_count(reader); i++) {
		uint32_t offset = image->aggregations[i].in_cpu_area;

		for (uint32_t cpu = 0; offset && cpu < image->cpu_count; cpu++) {
			const uint64_t *in_use =
				(uint64_t *)((char *)loaded_image_cpu_area(reader->loaded, cpu) +
					     offset);

			if (*in_use)
				agg_table_add(aggregation_at(reader, i)->table, cpu, "",
					      in_use + 1);
		}
	}
	return read_maps(reader);
}

void agg_reader_finish(struct agg_reader *reader)
{
	for (size_t i = 0; i < aggregation_count(reader); i++) {
		while (reader->states[i].samples.count)
			add_earliest(reader, aggregation_at(reader, i));
	}
}
