#include "engine/harvest.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "probe/preemption.h"

enum {
	BATCH_SIZE = 256 * 1024,
	FEWEST_IN_BATCH = 32
};

/* One CPU's value for one key in one generation, read but not yet asked for. */
struct sheaf {
	uint32_t cpu, generation;
	uint64_t words[]; /* the value, then the key */
};

struct crop {
	uint32_t ended;              /* by harvest_end_generations() */
	uint32_t read_below;         /* every earlier generation has been read */
	VEC(struct sheaf *) sheaves; /* by generation, the latest first */
};

static struct aggregation *aggregation_at(const struct harvest *harvest, size_t index)
{
	return harvest->loaded->image->program->aggregations.items[index];
}

static size_t aggregation_count(const struct harvest *harvest)
{
	return harvest->crops ? harvest->loaded->image->program->aggregations.count : 0;
}

void harvest_open(struct harvest *harvest, struct loaded_image *loaded)
{
	size_t count = loaded->image->program->aggregations.count;
	uint32_t cpus_apart = loaded->image->options->aggpercpu ? loaded->image->cpu_count : 0;

	*harvest = (struct harvest){ loaded, xcalloc(count, sizeof(*harvest->crops)),
				     .quiescer = { loaded } };
	for (size_t i = 0; i < count; i++)
		aggregation_at(harvest, i)->table =
			table_create(aggregation_at(harvest, i), cpus_apart);
}

void harvest_free(struct harvest *harvest)
{
	for (size_t i = 0; i < aggregation_count(harvest); i++) {
		vec_for_each(sheaf, &harvest->crops[i].sheaves)
			free(*sheaf);
		vec_free(&harvest->crops[i].sheaves);
		table_destroy(TAKE(aggregation_at(harvest, i)->table));
	}
	free(harvest->crops);
	quiescer_free(&harvest->quiescer);
}

/* Generations wrap around. */
static bool is_earlier(uint32_t generation, uint32_t other)
{
	return (int32_t)(generation - other) < 0;
}

static void keep_sheaf(struct crop *crop, const struct aggregation *aggregation, uint32_t cpu,
		       uint32_t generation, const void *key, const void *value)
{
	size_t words = aggregation_words(aggregation);
	struct sheaf *sheaf =
		xcalloc(1, sizeof(*sheaf) + words * sizeof(uint64_t) + aggregation->key_size);

	sheaf->cpu = cpu;
	sheaf->generation = generation;
	memcpy(sheaf->words, value, words * sizeof(uint64_t));
	memcpy(sheaf->words + words, key, aggregation->key_size);
	vec_push(&crop->sheaves, sheaf);
}

/* Overwrites the key. */
static void add_to_table(struct harvest *harvest, const struct aggregation *aggregation,
			 uint32_t cpu, void *key, const uint64_t *value)
{
	user_stacks_resolve(harvest->stacks, aggregation->keys.items, aggregation->keys.count, key);
	table_add(aggregation->table, cpu, key, value);
}

/* Returns whether the entry was taken, and must now be deleted. */
static bool take_entry(struct harvest *harvest, uint64_t *key, const uint64_t *value)
{
	uint16_t cpu = key[0], index = key[0] >> KEY_INDEX_SHIFT;
	uint32_t generation = key[0] >> KEY_GENERATION_SHIFT;
	const struct aggregation_storage *storage = &harvest->loaded->image->aggregations[index];
	const struct aggregation *aggregation = aggregation_at(harvest, index);
	struct crop *crop = &harvest->crops[index];

	if (!harvest->complete && !is_earlier(generation, crop->read_below))
		return false;
	if (storage->generation)
		keep_sheaf(crop, aggregation, cpu, generation, key + 1, value);
	else
		add_to_table(harvest, aggregation, cpu, key + 1, value);
	__atomic_fetch_sub(&loaded_image_cpu_area(harvest->loaded, cpu)->aggregation_used,
			   storage->cost, __ATOMIC_RELAXED);
	return !harvest->complete;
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
	CLEANUP(boost_end) struct boost boost = boost_begin(batch->loaded);

	return bpf_map_lookup_batch(batch->fd, &batch->cursor, &batch->cursor, batch->keys,
				    batch->values, count, NULL);
}

static int delete_batch(const struct map_batch *batch, uint32_t count)
{
	CLEANUP(boost_end) struct boost boost = boost_begin(batch->loaded);

	return bpf_map_delete_batch(batch->fd, batch->keys, &count, NULL);
}

static struct error *read_map(struct harvest *harvest, const struct map_spec *spec, int fd)
{
	uint32_t most = MAX(BATCH_SIZE / (spec->key_size + spec->value_size), FEWEST_IN_BATCH);
	AUTO_FREE char *keys = xcalloc(most, spec->key_size),
		       *values = xcalloc(most, spec->value_size);
	struct map_batch batch = { harvest->loaded, fd, .keys = keys, .values = values };

	for (bool more = true; more;) {
		uint32_t count = most, taken = 0;
		int result = read_batch(&batch, &count);

		more = !result;
		if (!more && result != -ENOENT)
			return error_system(-result, "cannot read the aggregations");
		for (size_t i = 0; i < count; i++) {
			char *key = keys + i * spec->key_size;

			if (take_entry(harvest, (uint64_t *)key,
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
	return (int32_t)((*(struct sheaf *const *)b)->generation -
			 (*(struct sheaf *const *)a)->generation);
}

static struct error *read_maps(struct harvest *harvest)
{
	const struct loaded_image *loaded = harvest->loaded;
	AUTO_FREE bool *wanted = xcalloc(loaded->image->maps.count, sizeof(*wanted));

	for (size_t i = 0; i < aggregation_count(harvest); i++) {
		const struct aggregation_storage *storage = &loaded->image->aggregations[i];

		if (storage->map && (storage->generation || harvest->complete))
			wanted[storage->map] = wanted[storage->reserve] = true;
	}
	for (size_t i = 0; i < loaded->maps.count; i++) {
		if (wanted[i] && loaded->maps.items[i] >= 0)
			TRY(read_map(harvest, &loaded->image->maps.items[i],
				     loaded->maps.items[i]));
	}
	for (size_t i = 0; i < aggregation_count(harvest); i++)
		vec_sort(&harvest->crops[i].sheaves, latest_first);
	return NULL;
}

/* Reads every generation that has ended, so that one wait serves all the cuts made so far. */
static struct error *read_ended_generations(struct harvest *harvest)
{
	const struct loaded_image *loaded = harvest->loaded;

	for (size_t i = 0; i < aggregation_count(harvest); i++) {
		uint32_t counter = loaded->image->aggregations[i].generation;

		if (counter)
			harvest->crops[i].read_below = __atomic_load_n(
				(uint64_t *)(loaded->memory + counter), __ATOMIC_ACQUIRE);
	}
	/* A probe may have read an old generation and not yet have added to it. */
	if (!loaded_image_control(loaded)->closed || kernel_preempts(loaded->image->catalog))
		TRY(quiesce(&harvest->quiescer));
	return read_maps(harvest);
}

static void add_earliest(struct harvest *harvest, const struct aggregation *aggregation)
{
	AUTO_FREE struct sheaf *sheaf = vec_pop(&harvest->crops[aggregation->index].sheaves);

	add_to_table(harvest, aggregation, sheaf->cpu,
		     sheaf->words + aggregation_words(aggregation), sheaf->words);
}

struct error *harvest_through(struct harvest *harvest, const struct aggregation *aggregation,
			      uint32_t generation)
{
	struct crop *crop = &harvest->crops[aggregation->index];

	if (!harvest->complete && !is_earlier(generation, crop->read_below))
		TRY(read_ended_generations(harvest));
	while (crop->sheaves.count && !is_earlier(generation, vec_last(&crop->sheaves)->generation))
		add_earliest(harvest, aggregation);
	return NULL;
}

static uint32_t end_generation(const struct harvest *harvest, size_t index)
{
	const struct loaded_image *loaded = harvest->loaded;
	uint32_t counter = loaded->image->aggregations[index].generation;

	return __atomic_fetch_add((uint64_t *)(loaded->memory + counter), 1, __ATOMIC_SEQ_CST);
}

void harvest_end_generations(struct harvest *harvest)
{
	for (size_t i = 0; i < aggregation_count(harvest); i++)
		harvest->crops[i].ended = end_generation(harvest, i);
}

struct error *harvest_ended(struct harvest *harvest)
{
	for (size_t i = 0; i < aggregation_count(harvest); i++)
		TRY(harvest_through(harvest, aggregation_at(harvest, i), harvest->crops[i].ended));
	return NULL;
}

struct error *harvest_user_stacks(struct harvest *harvest)
{
	const struct aggregation_storage *storage = harvest->loaded->image->aggregations;
	bool any = false;

	for (size_t i = 0; i < aggregation_count(harvest); i++) {
		if (aggregation_has_user_stack(aggregation_at(harvest, i))) {
			end_generation(harvest, i);
			any = true;
		}
	}
	if (any)
		TRY(read_ended_generations(harvest));
	for (size_t i = 0; i < aggregation_count(harvest); i++) {
		while (!storage[i].is_cut && harvest->crops[i].sheaves.count)
			add_earliest(harvest, aggregation_at(harvest, i));
	}
	return NULL;
}

struct error *harvest_rest(struct harvest *harvest)
{
	const struct bpf_image *image = harvest->loaded->image;

	harvest->complete = true;
	for (size_t i = 0; i < aggregation_count(harvest); i++) {
		uint32_t offset = image->aggregations[i].in_cpu_area;

		for (uint32_t cpu = 0; offset && cpu < image->cpu_count; cpu++) {
			const uint64_t *in_use =
				(uint64_t *)((char *)loaded_image_cpu_area(harvest->loaded, cpu) +
					     offset);

			if (*in_use)
				table_add(aggregation_at(harvest, i)->table, cpu, "", in_use + 1);
		}
	}
	return read_maps(harvest);
}

void harvest_finish(struct harvest *harvest)
{
	for (size_t i = 0; i < aggregation_count(harvest); i++) {
		while (harvest->crops[i].sheaves.count)
			add_earliest(harvest, aggregation_at(harvest, i));
	}
}
