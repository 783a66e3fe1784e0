#include "output/metrics/family.h"

static const char *const endings[] = { "", "_sum", "_count", "_bucket" };

static bool is_label_taken(const char *name, const char *const *labels, size_t count)
{
	static const char *const reserved[] = { "script", "le", "quantile", "job", "instance" };
	bool taken = *name == '_' || string_starts_with(name, "key") || strchr(name, '$');

	for (size_t i = 0; i < ARRAY_SIZE(reserved); i++)
		taken |= !strcmp(name, reserved[i]);
	for (size_t i = 0; i < count; i++)
		taken |= !strcmp(name, labels[i]);
	return taken;
}

/* A counter's name ends in _total. */
static const char *metric_name(struct arena *arena, const char *stem, const char *type)
{
	bool lacks_total = !strcmp(type, "counter") && !string_ends_with(stem, "_total");

	return arena_printf(arena, "%s%s", stem, lacks_total ? "_total" : "");
}

static struct metric_family family_of(struct arena *arena, const struct aggregation *aggregation)
{
	enum aggregating_function function = aggregation->function;
	bool is_counter = function == AGGREGATE_COUNT || function == AGGREGATE_SUM;
	const char *name = *aggregation->name ? aggregation->name : "unnamed";
	struct metric_family family = {
		.aggregation = aggregation,
		.type = is_counter                              ? "counter"
			: aggregation_is_histogram(aggregation) ? "histogram"
			: function == AGGREGATE_AVG             ? "summary"
								: "gauge",
		.labels = arena_array(arena, aggregation->keys.count, sizeof(*family.labels)),
	};

	family.name =
		metric_name(arena, arena_printf(arena, METRIC_PREFIX "%s", name), family.type);
	for (size_t i = 0; i < aggregation->keys.count; i++) {
		const char *label = aggregation->keys.items[i].name;

		family.labels[i] = label && !is_label_taken(label, family.labels, i)
					   ? label
					   : arena_printf(arena, "key%zu", i);
	}
	return family;
}

static void join_sums(const metric_family_list *families)
{
	CLEANUP(map_free) struct map sums = { 0 };

	vec_for_each(family, families) {
		if (family->aggregation->function == AGGREGATE_SUM)
			map_put_string(&sums, family->aggregation->name, family);
	}
	vec_for_each(family, families) {
		const struct aggregation *aggregation = family->aggregation;
		AUTO_FREE char *name = xasprintf("%s_sum", aggregation->name);
		struct metric_family *sum = map_get_string(&sums, name);

		if (sum && aggregation_is_histogram(aggregation) &&
		    sum->aggregation->keys.count == aggregation->keys.count) {
			family->sum = sum;
			sum->is_part = true;
			sum->labels = family->labels;
		}
	}
}

/* How many of the `endings` its series may have. */
static size_t ending_count(const char *type)
{
	return !strcmp(type, "histogram") || !strcmp(type, "summary") ? ARRAY_SIZE(endings) : 1;
}

static struct error *check_names(const metric_family_list *families)
{
	CLEANUP(map_free) struct map used = { 0 };

	map_put_string(&used, DROPS_METRIC, families);
	map_put_string(&used, FAULTS_METRIC, families);
	vec_for_each(family, families) {
		for (size_t i = 0; i < ending_count(family->type); i++) {
			AUTO_FREE char *name = xasprintf("%s%s", family->name, endings[i]);

			if (map_get_string(&used, name))
				return error_new("two metrics would be named %s: rename @%s", name,
						 family->aggregation->name);
			map_put_string(&used, name, family);
		}
	}
	return NULL;
}

struct error *metric_families_create(struct arena *arena, struct aggregation *const *aggregations,
				     size_t count, metric_family_list *families)
{
	for (size_t i = 0; i < count; i++)
		vec_push_in(arena, families, family_of(arena, aggregations[i]));
	join_sums(families);
	return check_names(families);
}

static bool has_series_named(const char *name, const char *type, const char *series)
{
	for (size_t i = 0; string_starts_with(series, name) && i < ending_count(type); i++) {
		if (!strcmp(series + strlen(name), endings[i]))
			return true;
	}
	return false;
}

static bool overlaps(const struct metric_family *family, const char *name, const char *type)
{
	return has_series_named(name, type, family->name) ||
	       has_series_named(family->name, family->type, name);
}

static bool clashes(const struct metric_family *family, const metric_family_list *families,
		    const struct metric_declarations *neighbours)
{
	map_for_each(entry, &neighbours->by_name) {
		const char *type =
			((const struct metric_declaration *)entry->value)->type ?: "untyped";

		if (overlaps(family, entry->key, type) &&
		    (strcmp(family->name, entry->key) || strcmp(family->type, type)))
			return true;
	}
	vec_for_each(other, families) {
		if (other != family && !other->is_part &&
		    overlaps(family, other->name, other->type))
			return true;
	}
	return false;
}

void metric_family_avoid(struct arena *arena, struct metric_family *family,
			 const metric_family_list *families,
			 const struct metric_declarations *neighbours)
{
	const char *usual = family->name;

	while (clashes(family, families, neighbours)) {
		AUTO_FREE char *stem = xasprintf("%s_%s", family->name,
						 aggregation_function_name(family->aggregation));

		family->name = metric_name(arena, stem, family->type);
	}
	if (family->name != usual)
		notice("warning: @%s is written as %s, since another file in the folder has a "
		       "metric of another type where %s would go; rename one of the two",
		       family->aggregation->name, family->name, usual);
}
