#include "output/profile/profile.h"

#include <inttypes.h>

#include "output/escape.h"

struct hot_function {
	const struct profile_frame *frame;
	uint64_t self, total;
	const struct profile_sample *counted_in; /* so that recursion counts once */
};

void profile_free(struct profile *profile)
{
	map_free(&profile->frames);
	map_free(&profile->samples);
	map_free(&profile->labels);
	map_free(&profile->parts);
	arena_free(&profile->arena);
}

static const char *printable(struct arena *arena, const char *raw)
{
	CLEANUP(text_free) struct text text = { 0 };

	escape_for_terminal(&text, raw, strlen(raw));

	char *copy = arena_strdup(arena, text_string(&text));

	for (char *at = copy; (at = strpbrk(at, "\n\t"));)
		*at = ' ';
	return copy;
}

void profile_set_title(struct profile *profile, const char *title)
{
	profile->title = printable(&profile->arena, title);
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
		*strings[i] = printable(&profile->arena, *strings[i]);
	wanted.index = profile->frames.entries.count - 1;
	return *slot = arena_copy(&profile->arena, &wanted, sizeof(wanted));
}

const struct profile_label *profile_label(struct profile *profile, struct profile_label wanted)
{
	AUTO_FREE char *key = wanted.string
				      ? xasprintf("%s=%s", wanted.key, wanted.string)
				      : xasprintf("%s#%" PRId64, wanted.key, wanted.number);
	void **slot = map_slot(&profile->labels, key, strlen(key));

	if (*slot)
		return *slot;
	wanted.key = printable(&profile->arena, wanted.key);
	wanted.string = wanted.string ? printable(&profile->arena, wanted.string) : NULL;
	return *slot = arena_copy(&profile->arena, &wanted, sizeof(wanted));
}

/* The part's lists live in its key. */
static void add_part(struct profile *profile, struct profile_part part)
{
	CLEANUP(text_free) struct text key = { 0 };

	text_append(&key, part.labels, part.label_count * sizeof(void *));
	text_append(&key, &part.sample, sizeof(void *));

	void **slot = map_slot(&profile->parts, key.bytes, key.length);

	if (*slot) {
		((struct profile_part *)*slot)->weight += part.weight;
		return;
	}
	part.labels = vec_last(&profile->parts.entries).key;
	*slot = arena_copy(&profile->arena, &part, sizeof(part));
}

void profile_add(struct profile *profile, const struct profile_frame *const *frames, size_t count,
		 struct profile_part part)
{
	void **slot = map_slot(&profile->samples, frames, count * sizeof(*frames));

	if (!*slot)
		*slot = ARENA_NEW(&profile->arena, struct profile_sample,
				  vec_last(&profile->samples.entries).key, count);
	((struct profile_sample *)*slot)->weight += part.weight;
	profile->total += part.weight;
	part.sample = *slot;
	add_part(profile, part);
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
	} else if (!profile->is_off_cpu) {
		put_grouped(out, weight);
		text_puts(out, weight == 1 ? " sample" : " samples");
	} else if (weight >= 1000000000) {
		text_printf(out, "%.2f s", weight / 1e9);
	} else {
		text_printf(out, "%.2f ms", weight / 1e6);
	}
}

int profile_compare_frames(const struct profile_frame *a, const struct profile_frame *b)
{
	if (a == b)
		return 0;
	return strcmp(a->function, b->function) ?: strcmp(a->module, b->module) ?: (int)a->kind - (int)b->kind;
}

static int compare_samples(const void *left, const void *right)
{
	const struct profile_sample *a = *(void *const *)left, *b = *(void *const *)right;

	for (size_t i = 0; i < MIN(a->count, b->count); i++) {
		int order = profile_compare_frames(a->frames[i], b->frames[i]);

		if (order)
			return order;
	}
	return (a->count > b->count) - (a->count < b->count);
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

/* As other tools have it: a semicolon parts frames, and a suffix marks their kind. */
static void put_folded(struct text *out, const struct profile_frame *frame)
{
	for (const char *at = frame->function; *at; at++)
		text_putc(out, *at == ';' ? ':' : *at);
	text_puts(out, frame->kind == PROFILE_KERNEL ? "_[k]"
		       : frame->kind == PROFILE_JIT  ? "_[j]"
						     : "");
}

void profile_write_folded(const struct profile *profile, struct text *out)
{
	AUTO_FREE const struct profile_sample **samples = profile_sorted(profile);
	uint64_t weight = 0;

	for (const struct profile_sample **sample = samples; *sample; sample++) {
		weight += (*sample)->weight;
		if (sample[1] && !compare_samples(sample, sample + 1))
			continue;
		for (size_t i = 0; i < (*sample)->count; i++) {
			text_puts(out, i ? ";" : "");
			put_folded(out, (*sample)->frames[i]);
		}
		text_printf(out, " %" PRIu64 "\n",
			    profile->is_off_cpu ? (weight + 500) / 1000 : weight);
		weight = 0;
	}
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
static const struct profile_frame *charged_frame(const struct profile *profile,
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

static void measure(const struct profile *profile, struct hot_function *functions)
{
	AUTO_FREE size_t *first = merge_lines(profile, functions);

	map_for_each(entry, &profile->samples) {
		const struct profile_sample *sample = entry->value;

		functions[first[charged_frame(profile, sample)->index]].self += sample->weight;
		for (size_t i = 0; i < sample->count; i++) {
			struct hot_function *function = &functions[first[sample->frames[i]->index]];

			function->total += function->counted_in == sample ? 0 : sample->weight;
			function->counted_in = sample;
		}
	}
}

void profile_write_top(const struct profile *profile, size_t limit, struct text *out)
{
	size_t count = profile->frames.entries.count;
	AUTO_FREE struct hot_function *functions = xcalloc(count + 1, sizeof(*functions));

	measure(profile, functions);
	qsort(functions, count, sizeof(*functions), compare_heat);
	profile_put_weight(profile, profile->total, out);
	text_printf(out, "%s in %.2f s\n", profile->is_off_cpu ? " of waiting" : "",
		    profile->duration / 1e9);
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
