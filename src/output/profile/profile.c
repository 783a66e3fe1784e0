#include "output/profile/profile.h"

#include <inttypes.h>

#include "output/escape.h"

void profile_free(struct profile *profile)
{
	map_free(&profile->frames);
	map_free(&profile->samples);
	map_free(&profile->labels);
	map_free(&profile->mappings);
	map_free(&profile->locations);
	map_free(&profile->parts);
	arena_free(&profile->arena);
}

const char *profile_printable(struct profile *profile, const char *raw)
{
	CLEANUP(text_free) struct text text = { 0 };

	escape_for_terminal(&text, raw, strlen(raw));

	char *copy = arena_strdup(&profile->arena, text_string(&text));

	for (char *at = copy; (at = strpbrk(at, "\n\t"));)
		*at = ' ';
	return copy;
}

void profile_set_title(struct profile *profile, const char *title)
{
	profile->title = profile_printable(profile, title);
}

const struct profile_frame *profile_frame(struct profile *profile, struct profile_frame wanted)
{
	CLEANUP(text_free) struct text key = { 0 };
	const char **strings[] = { &wanted.function, &wanted.module, &wanted.file };

	text_putc(&key, wanted.kind);
	text_append(&key, &wanted.line, sizeof(wanted.line));
	for (size_t i = 0; i < ARRAY_SIZE(strings); i++) {
		*strings[i] = *strings[i] ?: "";
		text_append(&key, *strings[i], strlen(*strings[i]) + 1);
	}

	void **slot = map_slot(&profile->frames, key.bytes, key.length);

	if (*slot)
		return *slot;
	for (size_t i = 0; i < ARRAY_SIZE(strings); i++)
		*strings[i] = profile_printable(profile, *strings[i]);
	wanted.index = profile->frames.entries.count - 1;
	return *slot = arena_copy(&profile->arena, &wanted, sizeof(wanted));
}

const struct profile_label *profile_label(struct profile *profile, struct profile_label wanted)
{
	AUTO_FREE char *key = wanted.string ? xasprintf("%s=%s", wanted.key, wanted.string)
					    : xasprintf("%s#%" PRId64, wanted.key, wanted.number);
	void **slot = map_slot(&profile->labels, key, strlen(key));

	if (*slot)
		return *slot;
	wanted.key = profile_printable(profile, wanted.key);
	wanted.string = wanted.string ? profile_printable(profile, wanted.string) : NULL;
	return *slot = arena_copy(&profile->arena, &wanted, sizeof(wanted));
}

const struct profile_mapping *profile_mapping(struct profile *profile,
					      struct profile_mapping wanted)
{
	AUTO_FREE char *key = xasprintf("%" PRIx64 " %" PRIx64 " %" PRIx64 " %s %s", wanted.start,
					wanted.limit, wanted.offset, wanted.build_id, wanted.path);
	void **slot = map_slot(&profile->mappings, key, strlen(key));

	if (*slot)
		return *slot;
	wanted.path = profile_printable(profile, wanted.path);
	wanted.build_id = profile_printable(profile, wanted.build_id);
	wanted.index = profile->mappings.entries.count - 1;
	return *slot = arena_copy(&profile->arena, &wanted, sizeof(wanted));
}

/* The lists of a location, a part and a sample live in their keys. */
const struct profile_location *profile_location(struct profile *profile,
						struct profile_location wanted)
{
	CLEANUP(text_free) struct text key = { 0 };

	text_append(&key, wanted.frames, wanted.count * sizeof(void *));
	text_append(&key, &wanted.mapping, sizeof(void *));
	text_append(&key, &wanted.address, sizeof(wanted.address));

	void **slot = map_slot(&profile->locations, key.bytes, key.length);

	if (*slot)
		return *slot;
	wanted.frames = vec_last(&profile->locations.entries).key;
	wanted.index = profile->locations.entries.count - 1;
	return *slot = arena_copy(&profile->arena, &wanted, sizeof(wanted));
}

const struct profile_location *profile_location_of(struct profile *profile,
						   struct profile_frame frame)
{
	const struct profile_frame *only = profile_frame(profile, frame);

	return profile_location(profile, (struct profile_location){ &only, 1 });
}

static struct profile_sample *sample_of(struct profile *profile, const struct profile_part *part)
{
	CLEANUP(text_free) struct text frames = { 0 };

	for (size_t i = 0; i < part->location_count; i++)
		text_append(&frames, part->locations[i]->frames,
			    part->locations[i]->count * sizeof(void *));

	void **slot = map_slot(&profile->samples, frames.bytes, frames.length);

	if (!*slot)
		*slot = ARENA_NEW(&profile->arena, struct profile_sample,
				  vec_last(&profile->samples.entries).key,
				  frames.length / sizeof(void *));
	return *slot;
}

struct profile_sample *profile_add(struct profile *profile, struct profile_part part)
{
	struct profile_sample *sample = sample_of(profile, &part);
	CLEANUP(text_free) struct text key = { 0 };

	sample->weight += part.weight;
	profile->total += part.weight;
	text_append(&key, part.locations, part.location_count * sizeof(void *));
	text_append(&key, part.labels, part.label_count * sizeof(void *));

	void **slot = map_slot(&profile->parts, key.bytes, key.length);

	if (*slot) {
		((struct profile_part *)*slot)->weight += part.weight;
		return sample;
	}
	part.locations = vec_last(&profile->parts.entries).key;
	part.labels = (const void *)(part.locations + part.location_count);
	part.next = sample->parts;
	sample->parts = *slot = arena_copy(&profile->arena, &part, sizeof(part));
	return sample;
}

char *profile_placeholder(const char *file, uint64_t start)
{
	int length = (int)strlen(file);

	if (*file == '[' && file[length - 1] == ']') {
		file++;
		length -= 2;
	}
	return start ? xasprintf("[%.*s 0x%" PRIx64 "]", length, file, start)
		     : xasprintf("[%.*s]", length, file);
}

static void put_grouped(struct text *out, uint64_t number)
{
	if (number >= 1000)
		put_grouped(out, number / 1000);
	text_printf(out, number >= 1000 ? ",%03" PRIu64 : "%" PRIu64, number % 1000);
}

void profile_put_weight(const struct profile *profile, uint64_t weight, struct text *out)
{
	if (profile->summed) {
		put_grouped(out, weight);
		if (profile->unit)
			text_printf(out, " %s", profile->unit);
	} else if (!profile->is_off_cpu) {
		put_grouped(out, weight);
		text_puts(out, weight == 1 ? " sample" : " samples");
	} else if (weight >= 1000000000) {
		text_printf(out, "%.2f s", weight / 1e9);
	} else {
		text_printf(out, "%.2f ms", weight / 1e6);
	}
}

void profile_put_total(const struct profile *profile, struct text *out)
{
	profile_put_weight(profile, profile->total, out);
	if (profile->is_off_cpu)
		text_puts(out, " of waiting");
	else if (profile->summed && !profile->is_folded)
		text_printf(out, " of %s", profile->summed);
	if (profile->duration)
		text_printf(out, " in %.2f s", profile->duration / 1e9);
}

int profile_compare_frames(const struct profile_frame *a, const struct profile_frame *b)
{
	if (a == b)
		return 0;
	return strcmp(a->function, b->function) ?: strcmp(a->module, b->module) ?: (int)a->kind - (int)b->kind;
}

int profile_compare_samples(const struct profile_sample *a, const struct profile_sample *b)
{
	for (size_t i = 0; i < MIN(a->count, b->count); i++) {
		int order = profile_compare_frames(a->frames[i], b->frames[i]);

		if (order)
			return order;
	}
	return (a->count > b->count) - (a->count < b->count);
}

static int compare_samples(const void *left, const void *right)
{
	return profile_compare_samples(*(void *const *)left, *(void *const *)right);
}

const struct profile_sample **profile_sorted(const struct profile *profile)
{
	size_t count = profile->samples.entries.count;
	const struct profile_sample **samples = xcalloc(count + 1, sizeof(*samples));

	for (size_t i = 0; i < count; i++)
		samples[i] = profile->samples.entries.items[i].value;
	qsort(samples, count, sizeof(*samples), compare_samples);
	return samples;
}

static int compare_heat(const void *left, const void *right)
{
	const struct hot_function *a = left, *b = right;

	if (a->self != b->self)
		return a->self > b->self ? -1 : 1;
	if (a->total != b->total)
		return a->total > b->total ? -1 : 1;
	return profile_compare_frames(a->frame, b->frame);
}

static bool is_code(const struct profile_frame *frame)
{
	return frame->kind != PROFILE_PROCESS && frame->kind != PROFILE_NOTE;
}

/*
 * Every wait ends in the scheduler, so it is charged to the last user function instead. If that has
 * no name, the function by which its file was entered tells more: pthread_cond_wait, say.
 */
const struct profile_frame *profile_charged_frame(const struct profile *profile,
						  const struct profile_sample *sample)
{
	const struct profile_frame *last = NULL;

	for (size_t i = sample->count; profile->is_off_cpu && i--;) {
		const struct profile_frame *frame = sample->frames[i];

		if (!is_code(frame) || frame->kind == PROFILE_KERNEL)
			continue;
		last = last ?: frame;
		if (strcmp(frame->module, last->module))
			break;
		if (profile_frame_has_name(frame))
			return frame;
	}
	return last ?: sample->frames[sample->count - 1];
}

/* Gives each frame the index of the first one that has the same function. */
static size_t *merge_lines(const struct profile *profile, struct hot_function *functions)
{
	size_t *first = xcalloc(profile->frames.entries.count + 1, sizeof(*first));
	CLEANUP(map_free) struct map by_name = { 0 };

	map_for_each(entry, &profile->frames) {
		const struct profile_frame *frame = entry->value;
		AUTO_FREE char *name =
			xasprintf("%d %s\n%s", frame->kind, frame->module, frame->function);
		void **slot = map_slot(&by_name, name, strlen(name));

		*slot = *slot ?: entry->value;
		first[frame->index] = ((const struct profile_frame *)*slot)->index;
		functions[frame->index].frame = frame;
	}
	return first;
}

struct hot_function *profile_measure(const struct profile *profile,
				     uint64_t (*weigh)(const struct profile_sample *))
{
	struct hot_function *functions =
		xcalloc(profile->frames.entries.count + 1, sizeof(*functions));
	AUTO_FREE size_t *first = merge_lines(profile, functions);

	map_for_each(entry, &profile->samples) {
		const struct profile_sample *sample = entry->value;
		uint64_t weight = weigh(sample);

		functions[first[profile_charged_frame(profile, sample)->index]].self += weight;
		for (size_t i = 0; i < sample->count; i++) {
			struct hot_function *function = &functions[first[sample->frames[i]->index]];

			function->total += function->counted_in == sample ? 0 : weight;
			function->counted_in = sample;
		}
	}
	return functions;
}

static uint64_t weight_of(const struct profile_sample *sample)
{
	return sample->weight;
}

void profile_write_top(const struct profile *profile, size_t limit, struct text *out)
{
	size_t count = profile->frames.entries.count;
	AUTO_FREE struct hot_function *functions = profile_measure(profile, weight_of);

	qsort(functions, count, sizeof(*functions), compare_heat);
	profile_put_total(profile, out);
	text_putc(out, '\n');
	if (count)
		text_puts(out, "\n   SELF   TOTAL  MODULE                FUNCTION\n");
	for (size_t i = 0; i < MIN(count, limit) && functions[i].self; i++) {
		const struct profile_frame *frame = functions[i].frame;

		text_printf(out, "%6.1f%% %6.1f%%  %-20s  %s\n",
			    100.0 * functions[i].self / profile->total,
			    100.0 * functions[i].total / profile->total,
			    *frame->module ? frame->module : "-", frame->function);
	}
}
