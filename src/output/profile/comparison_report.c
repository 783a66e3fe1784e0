/* The functions whose share differs most between two profiles. */
#include <math.h>

#include "output/profile/comparison.h"

/* A share that is less than this many standard errors from another may differ by chance. */
#define SIGNIFICANT 2.0

struct changed_function {
	const struct profile_frame *frame;
	uint64_t self[SIDE_COUNT], total[SIDE_COUNT];
	double self_change, total_change; /* in percentage points */
};

typedef VEC(struct changed_function) change_list;

static const char *const side_names[] = { [SIDE_BEFORE] = "before", [SIDE_AFTER] = "after" };

static uint64_t weight_before(const struct profile_sample *sample)
{
	return sample->compared[SIDE_BEFORE];
}

static uint64_t weight_after(const struct profile_sample *sample)
{
	return sample->compared[SIDE_AFTER];
}

static int compare_changes(const void *left, const void *right)
{
	const struct changed_function *a = left, *b = right;

	if (fabs(a->self_change) != fabs(b->self_change))
		return fabs(a->self_change) > fabs(b->self_change) ? -1 : 1;
	if (fabs(a->total_change) != fabs(b->total_change))
		return fabs(a->total_change) > fabs(b->total_change) ? -1 : 1;
	if (a->self_change != b->self_change)
		return a->self_change > b->self_change ? -1 : 1;
	return profile_compare_frames(a->frame, b->frame);
}

static change_list list_changes(const struct comparison *comparison)
{
	AUTO_FREE struct hot_function *old = profile_measure(&comparison->merged, weight_before);
	AUTO_FREE struct hot_function *new = profile_measure(&comparison->merged, weight_after);
	change_list changes = { 0 };

	for (size_t i = 0; i < comparison->merged.frames.entries.count; i++) {
		struct changed_function function = { old[i].frame,
						     { old[i].self, new[i].self },
						     { old[i].total, new[i].total } };

		function.self_change = comparison_change(comparison, function.self);
		function.total_change = comparison_change(comparison, function.total);
		if (function.self_change ||
		    (function.total_change && function.frame->kind != PROFILE_PROCESS))
			vec_push(&changes, function);
	}
	vec_sort(&changes, compare_changes);
	return changes;
}

static bool counts_samples(const struct profile *profile)
{
	return !profile->is_off_cpu && !profile->summed;
}

/* The test of two proportions. It needs to know how many samples there were. */
static bool may_be_chance(const struct comparison *comparison, const uint64_t *weights)
{
	const struct profile *sides = comparison->sides;
	double before = sides[SIDE_BEFORE].total, after = sides[SIDE_AFTER].total;
	double pooled = ((double)weights[SIDE_BEFORE] + weights[SIDE_AFTER]) / (before + after);
	double error = 100 * sqrt(pooled * (1 - pooled) * (1 / before + 1 / after));
	double change = fabs(comparison_change(comparison, weights));

	return counts_samples(&sides[SIDE_BEFORE]) && counts_samples(&sides[SIDE_AFTER]) &&
	       change && change < SIGNIFICANT * error;
}

/* Returns whether it marked the change. */
static bool put_columns(const struct comparison *comparison, const uint64_t *weights,
			struct text *out)
{
	bool is_marked = may_be_chance(comparison, weights);

	for (enum profile_side side = 0; side < SIDE_COUNT; side++)
		text_printf(out, "%6.1f%% ", comparison_share(comparison, side, weights[side]));
	text_printf(out, "%+7.1f%c ", comparison_change(comparison, weights),
		    is_marked ? '?' : ' ');
	return is_marked;
}

void comparison_write_top(const struct comparison *comparison, size_t limit, struct text *out)
{
	AUTO_VEC change_list changes = list_changes(comparison);
	bool has_marks = false;

	for (enum profile_side side = 0; side < SIDE_COUNT; side++) {
		text_puts(out, side == SIDE_BEFORE ? "Before: " : "After:  ");
		comparison_put_side(comparison, side, out);
		text_putc(out, '\n');
	}
	text_puts(out, changes.count ? "\n -------- SELF --------   -------- TOTAL -------\n"
				       " BEFORE   AFTER  CHANGE   BEFORE   AFTER  CHANGE  "
				       "MODULE                FUNCTION\n"
				     : "\nNo function's share has changed.\n");
	for (size_t i = 0; i < MIN(changes.count, limit); i++) {
		const struct changed_function *function = &changes.items[i];

		has_marks |= put_columns(comparison, function->self, out);
		has_marks |= put_columns(comparison, function->total, out);
		text_printf(out, "%-20s  %s\n",
			    *function->frame->module ? function->frame->module : "-",
			    function->frame->function);
	}
	if (has_marks)
		text_puts(out, "\n? With so few samples, this much change may be chance.\n");
}

static void put_weights(struct json *json, const struct comparison *comparison,
			const uint64_t *weights)
{
	char change[32];

	for (enum profile_side side = 0; side < SIDE_COUNT; side++)
		json_unsigned(json, side_names[side], weights[side]);
	snprintf(change, sizeof(change), "%.6g", comparison_change(comparison, weights));
	json_literal(json, "change", change);
}

static void put_sides(struct json *json, const struct comparison *comparison)
{
	json_open_line(json, "comparison");
	for (enum profile_side side = 0; side < SIDE_COUNT; side++) {
		const struct profile *profile = &comparison->sides[side];

		json_open_object(json, side_names[side]);
		json_string(json, "file", profile->title);
		json_string(json, "unit", profile_unit_name(profile));
		json_unsigned(json, "total", profile->total);
		if (profile->duration)
			json_unsigned(json, "duration", profile->duration);
		json_close(json);
	}
	json_close(json);
}

static void put_function(struct json *json, const struct comparison *comparison,
			 const struct changed_function *function)
{
	json_open_line(json, "changed_function");
	profile_frame_members(json, function->frame);
	json_open_object(json, "self");
	put_weights(json, comparison, function->self);
	json_close(json);
	json_open_object(json, "total");
	put_weights(json, comparison, function->total);
	json_close(json);
	json_close(json);
}

void comparison_write_json(const struct comparison *comparison, size_t limit, struct text *out)
{
	AUTO_VEC change_list changes = list_changes(comparison);
	AUTO_FREE const struct profile_sample **samples = profile_sorted(&comparison->merged);
	struct json json = { out };

	json_start(&json, "profile");
	put_sides(&json, comparison);
	for (size_t i = 0; i < MIN(changes.count, limit); i++)
		put_function(&json, comparison, &changes.items[i]);
	for (const struct profile_sample **sample = samples; *sample; sample++) {
		json_open_line(&json, "compared_stack");
		put_weights(&json, comparison, (*sample)->compared);
		profile_frames_member(&json, *sample);
		json_close(&json);
	}
}
