#include "output/metrics/metrics.h"

#include <inttypes.h>

#include "base/atomic_file.h"
#include "base/utf8.h"
#include "output/notices.h"
#include "output/text/printer.h"

#define PREFIX "dowse_"
#define DROPS PREFIX "script_drops_total"
#define FAULTS PREFIX "script_errors_total"

/* One aggregation, as Prometheus knows it. */
struct metric_family {
	const struct aggregation *aggregation;
	const char *name, *type;
	const char **labels;             /* one for each key */
	const struct metric_family *sum; /* of a histogram: the script's @NAME_sum, if it has one */
	bool is_part;                    /* it is such a sum */
	struct map series;               /* while writing: a value's words, by its labels as text */
};

struct metrics {
	struct arena arena;
	const char *path;
	const char *script_label; /* keeps apart the series of the files in one folder */
	struct names *names;
	VEC(struct metric_family) families;
	uint64_t drops[DROP_KIND_COUNT], faults;
};

static void put_label(struct text *out, const char *name, const char *bytes, size_t length)
{
	text_printf(out, "%s=\"", name);
	for (size_t at = 0; at < length;) {
		if (bytes[at] == '"' || bytes[at] == '\\' || bytes[at] == '\n') {
			text_printf(out, "\\%c", bytes[at] == '\n' ? 'n' : bytes[at]);
			at++;
		} else if (bytes[at] >= ' ' && bytes[at] <= '~') {
			text_putc(out, bytes[at++]);
		} else {
			at += utf8_put_safely(out, bytes + at, length - at);
		}
	}
	text_putc(out, '"');
}

static void put_key(struct text *out, const char *label, struct typed_value key,
		    struct names *names)
{
	CLEANUP(text_free) struct text text = { 0 };

	if (key.type->kind == TYPE_POINTER) {
		text_printf(&text, "0x%" PRIx64, (uint64_t)value_integer(key));
	} else if (type_is_scalar(key.type)) {
		print_decimal(&text, value_integer(key), key.type->is_signed, 0);
	} else if (key.type->kind == TYPE_TRACE) {
		text_puts(&text, names_describe(names, key.type, key.bytes));
	} else if (key.type->kind == TYPE_STRING ||
		   (key.type->kind == TYPE_ARRAY && type_is_character(key.type->target))) {
		text_append(&text, key.bytes, value_length(key));
	} else {
		for (size_t i = 0; i < key.size; i++)
			text_printf(&text, "%02x", ((const uint8_t *)key.bytes)[i]);
	}
	text_putc(out, ',');
	put_label(out, label, text.bytes, text.length);
}

/* Keys that print alike become one series, as Prometheus refuses a file that repeats one. */
static void gather_series(const struct metrics *metrics, struct metric_family *family,
			  struct arena *arena)
{
	const struct aggregation *aggregation = family->aggregation;
	CLEANUP(text_free) struct text labels = { 0 };

	map_for_each(entry, &aggregation->table->rows) {
		const struct agg_row *row = entry->value;

		labels.length = 0;
		text_puts(&labels, metrics->script_label);
		for (size_t i = 0; i < aggregation->keys.count; i++)
			put_key(&labels, family->labels[i],
				field_value(&aggregation->keys.items[i], entry->key),
				metrics->names);

		void **words = map_slot(&family->series, labels.bytes, labels.length);

		if (!*words)
			*words = arena_array(arena, aggregation_words(aggregation),
					     sizeof(uint64_t));
		aggregation_merge(aggregation, *words, row->value);
	}
}

struct bucket_span {
	size_t first, last;
};

/* Every series gets the same buckets, so that they can be added up. */
static struct bucket_span buckets_in_use(const struct metric_family *family)
{
	size_t words = aggregation_words(family->aggregation);
	struct bucket_span span = { words, 0 };

	map_for_each(series, &family->series) {
		for (size_t i = 0; i < words; i++) {
			if (((const uint64_t *)series->value)[i])
				span = (struct bucket_span){ MIN(span.first, i ? i - 1 : 0),
							     MAX(span.last, i) };
		}
	}
	span.last = MIN(span.last, words - 2); /* the very last is +Inf */
	return span;
}

static void put_histogram(struct text *out, const struct metric_family *family,
			  const struct map_entry *series, struct bucket_span span)
{
	const char *name = family->name, *labels = series->key;
	const uint64_t *counts = series->value;
	uint64_t total = 0;

	for (size_t i = 0, words = aggregation_words(family->aggregation); i < words; i++) {
		total += counts[i];
		if (i >= span.first && i <= span.last)
			text_printf(out, "%s_bucket{%s,le=\"%" PRId64 "\"} %" PRIu64 "\n", name,
				    labels, aggregation_bucket_top(family->aggregation, i), total);
	}
	text_printf(out, "%s_bucket{%s,le=\"+Inf\"} %" PRIu64 "\n", name, labels, total);

	const int64_t *sum = family->sum ? map_get_string(&family->sum->series, labels) : NULL;

	if (sum)
		text_printf(out, "%s_sum{%s} %" PRId64 "\n", name, labels, *sum);
	else
		text_printf(out, "%s_sum{%s} NaN\n", name, labels);
	text_printf(out, "%s_count{%s} %" PRIu64 "\n", name, labels, total);
}

static void put_plain(struct text *out, const struct metric_family *family,
		      const struct map_entry *series)
{
	enum aggregating_function function = family->aggregation->function;
	const char *name = family->name, *labels = series->key;
	const uint64_t *words = series->value;
	bool is_cleared = (function == AGGREGATE_MIN || function == AGGREGATE_MAX) && !words[0];

	if (function == AGGREGATE_AVG)
		text_printf(out, "%s_sum{%s} %" PRId64 "\n%s_count{%s} %" PRIu64 "\n", name, labels,
			    (int64_t)words[1], name, labels, words[0]);
	else if (!is_cleared)
		text_printf(out, "%s{%s} %" PRId64 "\n", name, labels,
			    aggregation_result(family->aggregation, words));
}

static void put_family(struct text *out, const struct metric_family *family)
{
	const struct aggregation *aggregation = family->aggregation;
	bool is_histogram = aggregation_is_histogram(aggregation);
	struct bucket_span span = is_histogram ? buckets_in_use(family) : (struct bucket_span){ 0 };

	text_printf(out, "# HELP %s @%s = %s()\n# TYPE %s %s\n", family->name, aggregation->name,
		    aggregation_function_name(aggregation), family->name, family->type);
	map_for_each(series, &family->series) {
		if (is_histogram)
			put_histogram(out, family, series, span);
		else
			put_plain(out, family, series);
	}
}

static void put_drops_and_faults(struct text *out, const struct metrics *metrics)
{
	text_puts(out, "# HELP " DROPS " What the script could not keep.\n"
		       "# TYPE " DROPS " counter\n");
	for (enum drop_kind kind = 0; kind < DROP_KIND_COUNT; kind++)
		text_printf(out, DROPS "{%s,kind=\"%s\"} %" PRIu64 "\n", metrics->script_label,
			    drop_name(kind), metrics->drops[kind]);
	text_printf(out,
		    "# HELP " FAULTS " Clauses that ended in a fault.\n"
		    "# TYPE " FAULTS " counter\n" FAULTS "{%s} %" PRIu64 "\n",
		    metrics->script_label, metrics->faults);
}

/* This runs unattended in a collector's folder, so it follows no link there, not even root's. */
static struct error *publish(const char *path, const struct text *contents)
{
	CLEANUP(atomic_file_discard) struct atomic_file file = { 0 };

	TRY(atomic_file_begin(&file, path, LAST_LINK_KEEP));
	TRY(atomic_file_commit(&file, contents->bytes, contents->length));
	if (S_ISLNK(file.target.status.st_mode))
		notice("replaced the symbolic link %s, since --metrics does not "
		       "write through one",
		       path);
	return NULL;
}

struct error *metrics_write(struct metrics *metrics)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	CLEANUP(text_free) struct text out = { 0 };

	vec_for_each(family, &metrics->families)
		gather_series(metrics, family, &arena);
	vec_for_each(family, &metrics->families) {
		if (!family->is_part && family->series.entries.count)
			put_family(&out, family);
	}
	vec_for_each(family, &metrics->families)
		map_free(&family->series);
	put_drops_and_faults(&out, metrics);
	return publish(metrics->path, &out);
}

static bool is_label_taken(const char *name, const char *const *labels, size_t count)
{
	static const char *const reserved[] = { "script", "le", "quantile", "job", "instance" };
	bool taken = *name == '_' || !strncmp(name, "key", strlen("key")) || strchr(name, '$');

	for (size_t i = 0; i < ARRAY_SIZE(reserved); i++)
		taken |= !strcmp(name, reserved[i]);
	for (size_t i = 0; i < count; i++)
		taken |= !strcmp(name, labels[i]);
	return taken;
}

static bool ends_with(const char *name, const char *ending)
{
	return strlen(name) >= strlen(ending) &&
	       !strcmp(name + strlen(name) - strlen(ending), ending);
}

static struct metric_family family_of(struct arena *arena, const struct aggregation *aggregation)
{
	enum aggregating_function function = aggregation->function;
	bool is_counter = function == AGGREGATE_COUNT || function == AGGREGATE_SUM;
	const char *name = *aggregation->name ? aggregation->name : "unnamed";
	struct metric_family family = {
		.aggregation = aggregation,
		.name = arena_printf(arena, PREFIX "%s%s", name,
				     is_counter && !ends_with(name, "_total") ? "_total" : ""),
		.type = is_counter                              ? "counter"
			: aggregation_is_histogram(aggregation) ? "histogram"
			: function == AGGREGATE_AVG             ? "summary"
								: "gauge",
		.labels = arena_array(arena, aggregation->keys.count, sizeof(*family.labels)),
	};

	for (size_t i = 0; i < aggregation->keys.count; i++) {
		const char *label = aggregation->keys.items[i].name;

		family.labels[i] = label && !is_label_taken(label, family.labels, i)
					   ? label
					   : arena_printf(arena, "key%zu", i);
	}
	return family;
}

static void join_sums(struct metrics *metrics)
{
	CLEANUP(map_free) struct map sums = { 0 };

	vec_for_each(family, &metrics->families) {
		if (family->aggregation->function == AGGREGATE_SUM)
			map_put_string(&sums, family->aggregation->name, family);
	}
	vec_for_each(family, &metrics->families) {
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

static struct error *check_names(const struct metrics *metrics)
{
	static const char *const endings[] = { "", "_sum", "_count", "_bucket" };
	CLEANUP(map_free) struct map used = { 0 };

	map_put_string(&used, DROPS, metrics);
	map_put_string(&used, FAULTS, metrics);
	vec_for_each(family, &metrics->families) {
		bool has_parts = aggregation_is_histogram(family->aggregation) ||
				 family->aggregation->function == AGGREGATE_AVG;

		for (size_t i = 0; i < (has_parts ? ARRAY_SIZE(endings) : 1); i++) {
			AUTO_FREE char *name = xasprintf("%s%s", family->name, endings[i]);

			if (map_get_string(&used, name))
				return error_new("two metrics would be named %s: rename @%s", name,
						 family->aggregation->name);
			map_put_string(&used, name, family);
		}
	}
	return NULL;
}

void metrics_count_fault(struct metrics *metrics)
{
	metrics->faults++;
}

void metrics_count_drops(struct metrics *metrics, const struct drops *drops)
{
	metrics->drops[drops->kind] += drops->count;
}

/* The file's name, without its folder or .prom. */
static const char *script_label(struct arena *arena, const char *path)
{
	CLEANUP(text_free) struct text label = { 0 };
	const char *name = basename(path);

	put_label(&label, "script", name,
		  strlen(name) - (ends_with(name, ".prom") ? strlen(".prom") : 0));
	return arena_strdup(arena, text_string(&label));
}

struct error *metrics_create(const char *path, struct aggregation *const *aggregations,
			     size_t count, struct names *names, struct metrics **result)
{
	struct metrics *metrics = *result = xcalloc(1, sizeof(*metrics));

	*metrics = (struct metrics){ .path = path, .names = names };
	metrics->script_label = script_label(&metrics->arena, path);
	for (size_t i = 0; i < count; i++)
		vec_push_in(&metrics->arena, &metrics->families,
			    family_of(&metrics->arena, aggregations[i]));
	join_sums(metrics);
	TRY(check_names(metrics));
	return metrics_write(metrics);
}

void metrics_destroy(struct metrics *metrics)
{
	arena_free(&metrics->arena);
	free(metrics);
}
