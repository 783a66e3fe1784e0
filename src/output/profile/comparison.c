#include "output/profile/comparison.h"

/* What a whole side weighs in the merged profile. Twice that is still exact in JavaScript. */
#define WHOLE_SIDE (UINT64_C(1) << 48)

enum {
	NOTABLE_PERCENT = 5
};

enum measure {
	MEASURE_UNKNOWN,
	MEASURE_ON_CPU,
	MEASURE_OFF_CPU,
	MEASURE_OTHER,
};

struct merger {
	struct comparison *comparison;
	bool has_roots;  /* each stack of both sides starts with a process or a key */
	bool has_kernel; /* both sides tell the kernel's frames from others */
	char *only_root; /* stands for the one root of each side, if their names differ */
	bool keeps_inlined[SIDE_COUNT];
	struct map build_ids[SIDE_COUNT]; /* by module; "" if it has none, or several */
	struct map functions;             /* by function_key(), to struct profile_frame */
	struct arena arena;
};

void comparison_free(struct comparison *comparison)
{
	profile_free(&comparison->sides[SIDE_BEFORE]);
	profile_free(&comparison->sides[SIDE_AFTER]);
	profile_free(&comparison->merged);
}

static void merger_free(struct merger *merger)
{
	free(merger->only_root);
	map_free(&merger->build_ids[SIDE_BEFORE]);
	map_free(&merger->build_ids[SIDE_AFTER]);
	map_free(&merger->functions);
	arena_free(&merger->arena);
}

static const struct profile_frame *leaf_of(const struct profile_sample *sample)
{
	return sample->frames[sample->count - 1];
}

/* Folded stacks do not say. But each wait ends in the kernel, and nearly each in its scheduler. */
static enum measure guess_measure(const struct profile *profile)
{
	size_t in_scheduler = 0;

	map_for_each(entry, &profile->samples) {
		const struct profile_frame *leaf = leaf_of(entry->value);

		if (leaf->kind != PROFILE_KERNEL && strcmp(leaf->function, PROFILE_WOKE_EARLY))
			return MEASURE_ON_CPU;
		in_scheduler += !strcmp(leaf->function, "__schedule");
	}
	return 2 * in_scheduler >= profile->samples.entries.count ? MEASURE_OFF_CPU
								  : MEASURE_UNKNOWN;
}

static enum measure measure_of(const struct profile *profile)
{
	if (profile->is_folded)
		return guess_measure(profile);
	if (profile->is_off_cpu)
		return MEASURE_OFF_CPU;
	return !profile->summed || !strcmp(profile->summed, "cpu") ? MEASURE_ON_CPU : MEASURE_OTHER;
}

static const char *describe_measure(const struct profile *profile, enum measure measure)
{
	return measure == MEASURE_ON_CPU    ? "time on the CPU"
	       : measure == MEASURE_OFF_CPU ? "time off the CPU"
					    : profile->summed;
}

/* A folded side takes its unit from the other. */
static void adopt_measure(struct profile *folded, const struct profile *other, enum measure measure)
{
	folded->is_off_cpu = measure == MEASURE_OFF_CPU;
	if (measure == MEASURE_OTHER || (measure != MEASURE_OFF_CPU && other->is_folded)) {
		folded->summed = other->summed ?: "weight";
		folded->unit = other->unit;
	}
	map_for_each(entry, &folded->samples)
		((struct profile_sample *)entry->value)->weight *= folded->is_off_cpu ? 1000 : 1;
	folded->total *= folded->is_off_cpu ? 1000 : 1;
}

static struct error *agree_on_measure(struct profile *sides)
{
	enum measure measures[] = { measure_of(&sides[SIDE_BEFORE]),
				    measure_of(&sides[SIDE_AFTER]) };

	for (enum profile_side side = 0; side < SIDE_COUNT; side++) {
		enum measure other = measures[!side];

		if (!sides[side].is_folded || other == MEASURE_UNKNOWN ||
		    (measures[side] != MEASURE_UNKNOWN && other != MEASURE_OTHER))
			continue;
		notice("%s does not say what it measures, and is taken for %s", sides[side].title,
		       describe_measure(&sides[!side], other));
		measures[side] = other;
	}
	for (enum profile_side side = 0; side < SIDE_COUNT; side++) {
		if (sides[side].is_folded)
			adopt_measure(&sides[side], &sides[!side], measures[side]);
	}

	const char *before = describe_measure(&sides[SIDE_BEFORE], measures[SIDE_BEFORE]);
	const char *after = describe_measure(&sides[SIDE_AFTER], measures[SIDE_AFTER]);

	if (strcmp(before, after))
		return error_new("cannot compare %s in %s with %s in %s", before,
				 sides[SIDE_BEFORE].title, after, sides[SIDE_AFTER].title);
	return NULL;
}

/* In folded stacks, a root that weighs anything by itself is a function. */
static bool has_roots(const struct profile *profile, const struct profile *other)
{
	if (profile->is_folded && !other->is_folded)
		return true;
	map_for_each(entry, &profile->samples) {
		const struct profile_sample *sample = entry->value;
		enum profile_frame_kind kind = sample->frames[0]->kind;

		if (profile->is_folded ? sample->count == 1
				       : kind != PROFILE_PROCESS && kind != PROFILE_KEY)
			return false;
	}
	return true;
}

/* NULL if there are several. */
static const char *only_root_of(const struct profile *profile)
{
	const char *root = NULL;

	map_for_each(entry, &profile->samples) {
		const char *name =
			((const struct profile_sample *)entry->value)->frames[0]->function;

		if (root && strcmp(root, name))
			return NULL;
		root = name;
	}
	return root;
}

static bool has_kernel_frames(const struct profile *profile)
{
	map_for_each(entry, &profile->frames) {
		if (((const struct profile_frame *)entry->value)->kind == PROFILE_KERNEL)
			return true;
	}
	return false;
}

/* Whether it shows inlined functions. In folded stacks, only the other side's names can tell. */
static bool has_inlined(const struct profile *profile, const struct profile *other)
{
	const struct profile *known = profile->is_folded ? other : profile;
	CLEANUP(map_free) struct map inlined = { 0 };

	map_for_each(entry, &known->locations) {
		const struct profile_location *location = entry->value;

		for (size_t i = 1; i < location->count; i++)
			map_put_string(&inlined, location->frames[i]->function, location);
	}
	map_for_each(entry, &profile->frames) {
		if (map_get_string(&inlined,
				   ((const struct profile_frame *)entry->value)->function))
			return true;
	}
	return false;
}

static void list_build_ids(const struct profile *profile, struct map *build_ids)
{
	map_for_each(entry, &profile->mappings) {
		const struct profile_mapping *mapping = entry->value;
		const char *known = map_get_string(build_ids, basename(mapping->path));

		map_put_string(build_ids, basename(mapping->path),
			       known && strcmp(known, mapping->build_id) ? "" : mapping->build_id);
	}
}

static void study_sides(struct merger *merger)
{
	const struct profile *sides = merger->comparison->sides;
	const struct profile *before = &sides[SIDE_BEFORE], *after = &sides[SIDE_AFTER];
	const char *old_root = only_root_of(before), *new_root = only_root_of(after);

	merger->has_roots = has_roots(before, after) && has_roots(after, before);
	merger->has_kernel = has_kernel_frames(before) && has_kernel_frames(after);
	if (merger->has_roots && old_root && new_root && strcmp(old_root, new_root))
		merger->only_root = xasprintf("%s \u2192 %s", old_root, new_root);
	for (enum profile_side side = 0; side < SIDE_COUNT; side++) {
		merger->keeps_inlined[side] = has_inlined(&sides[!side], &sides[side]);
		list_build_ids(&sides[side], &merger->build_ids[side]);
	}
}

static bool is_same_build(const struct merger *merger, const char *module)
{
	const char *before = map_get_string(&merger->build_ids[SIDE_BEFORE], module);
	const char *after = map_get_string(&merger->build_ids[SIDE_AFTER], module);

	return before && after && *before && !strcmp(before, after);
}

/* An address means nothing in another build, so "[app 0x1a40]" becomes "[app]". */
static char *comparable_name(const struct merger *merger, const struct profile_frame *frame)
{
	char *name = xstrdup(frame->function), *address = strrchr(name, ' ');

	if (!profile_frame_has_name(frame) && address && string_starts_with(address, " 0x") &&
	    !is_same_build(merger, frame->module))
		memcpy(address, "]", sizeof("]"));
	for (char *at = name; (at = strchr(at, ';'));)
		*at = ':'; /* as folded stacks must */
	return name;
}

/* The frame that both sides' frames of this name become. It keeps a module only if they agree. */
static struct profile_frame *function_of(struct merger *merger, const struct profile_frame *frame)
{
	AUTO_FREE char *name = comparable_name(merger, frame);
	AUTO_FREE char *key =
		xasprintf("%d %s", merger->has_kernel && frame->kind == PROFILE_KERNEL, name);
	struct profile_frame *function = map_get_string(&merger->functions, key);

	if (!function) {
		function = ARENA_NEW(&merger->arena, struct profile_frame, frame->kind,
				     arena_strdup(&merger->arena, name));
		map_put_string(&merger->functions, key, function);
	}
	if (function->kind == PROFILE_USER)
		function->kind = frame->kind;
	if (*frame->module)
		function->module = !function->module || !strcmp(function->module, frame->module)
					   ? frame->module
					   : "";
	return function;
}

/* By the index of each of the side's frames, for the caller to free. */
static struct profile_frame **list_functions(struct merger *merger, const struct profile *side)
{
	struct profile_frame **functions = xcalloc(side->frames.entries.count + 1, sizeof(void *));

	map_for_each(entry, &side->frames) {
		const struct profile_frame *frame = entry->value;

		if (frame->kind != PROFILE_PROCESS)
			functions[frame->index] = function_of(merger, frame);
	}
	return functions;
}

typedef VEC(const struct profile_location *) location_list;

/* One file's functions with no name are one frame, however many of them call each other. */
static void push_function(struct profile *merged, location_list *stack, struct profile_frame frame)
{
	const struct profile_location *location = profile_location_of(merged, frame);

	if (!stack->count || vec_last(stack) != location || !profile_frame_is_whole_file(&frame))
		vec_push(stack, location);
}

/* The parts of one sample have the same frames, so any of them tells which were inlined. */
static void merge_sample(struct merger *merger, enum profile_side side,
			 const struct profile_sample *sample, struct profile_frame **functions)
{
	struct profile *merged = &merger->comparison->merged;
	const struct profile_part *part = sample->parts;
	const struct profile_frame *root = sample->frames[0];
	AUTO_VEC location_list stack = { 0 };
	bool starts_with_root = merger->has_roots || root->kind == PROFILE_PROCESS;

	if (merger->has_roots || (starts_with_root && sample->count == 1))
		push_function(merged, &stack,
			      (struct profile_frame){ PROFILE_PROCESS,
						      merger->only_root ?: root->function });
	for (size_t i = starts_with_root; i < part->location_count; i++) {
		const struct profile_location *location = part->locations[i];

		for (size_t j = 0; j < (merger->keeps_inlined[side] ? location->count : 1); j++)
			push_function(merged, &stack, *functions[location->frames[j]->index]);
	}

	uint64_t share = (unsigned __int128)sample->weight * WHOLE_SIDE /
			 merger->comparison->sides[side].total;

	profile_add(merged, (struct profile_part){ stack.items, stack.count, .weight = share })
		->compared[side] += sample->weight;
}

static void warn_of_missing_names(const struct merger *merger, const struct profile *side)
{
	uint64_t unnamed = 0;

	map_for_each(entry, &side->samples) {
		const struct profile_sample *sample = entry->value;
		const struct profile_frame *frame = profile_charged_frame(side, sample);

		if (!profile_frame_has_name(frame) && frame->kind != PROFILE_NOTE)
			unnamed += sample->weight;
	}

	double percent =
		comparison_share(merger->comparison, side - merger->comparison->sides, unnamed);

	if (percent >= NOTABLE_PERCENT)
		notice("%.0f%% of %s is in functions that have no name; unless both profiles have "
		       "their file's build ID, they count as one for each file",
		       percent, side->title);
}

struct error *comparison_make(struct comparison *comparison)
{
	CLEANUP(merger_free) struct merger merger = { comparison };
	struct profile *sides = comparison->sides, *merged = &comparison->merged;

	for (enum profile_side side = 0; side < SIDE_COUNT; side++) {
		if (!sides[side].total)
			return error_new("%s has no samples", sides[side].title);
	}
	TRY(agree_on_measure(sides));
	study_sides(&merger);

	AUTO_FREE char *title =
		xasprintf("From %s to %s", sides[SIDE_BEFORE].title, sides[SIDE_AFTER].title);
	AUTO_FREE struct profile_frame **old = list_functions(&merger, &sides[SIDE_BEFORE]);
	AUTO_FREE struct profile_frame **new = list_functions(&merger, &sides[SIDE_AFTER]);

	profile_set_title(merged, title);
	merged->is_off_cpu = sides->is_off_cpu;
	merged->comparison = comparison;
	for (enum profile_side side = 0; side < SIDE_COUNT; side++) {
		map_for_each(entry, &sides[side].samples)
			merge_sample(&merger, side, entry->value, side == SIDE_BEFORE ? old : new);
		warn_of_missing_names(&merger, &sides[side]);
	}
	return NULL;
}

double comparison_share(const struct comparison *comparison, enum profile_side side,
			uint64_t weight)
{
	return 100 * ((double)weight / (double)comparison->sides[side].total);
}

/* In integers, so that equal shares differ by exactly 0. */
double comparison_change(const struct comparison *comparison,
			 const uint64_t weights[static SIDE_COUNT])
{
	__int128 before = comparison->sides[SIDE_BEFORE].total;
	__int128 after = comparison->sides[SIDE_AFTER].total;

	return 100 * ((double)(weights[SIDE_AFTER] * before - weights[SIDE_BEFORE] * after) /
		      (double)(before * after));
}

void comparison_put_side(const struct comparison *comparison, enum profile_side side,
			 struct text *out)
{
	const struct profile *profile = &comparison->sides[side];

	text_printf(out, "%s, ", profile->title);
	profile_put_total(profile, out);
}
