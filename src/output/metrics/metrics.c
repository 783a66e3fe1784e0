#include "output/metrics/metrics.h"

#include <inttypes.h>

#include "base/utf8.h"
#include "output/metrics/family.h"
#include "output/notices.h"
#include "output/text/printer.h"

/* node_exporter drops a metric whose help differs from another file's, so it names no function. */
#define HELP "An aggregation of a D script."

struct metrics {
	struct arena arena;
	const char *path;
	const char *script_label; /* keeps apart the series of the files in one folder; or "" */
	struct names *names;
	metric_family_list families;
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
	text_puts(out, out->length ? "," : "");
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
	const char *comma = *labels ? "," : "";
	uint64_t total = 0;

	for (size_t i = 0, words = aggregation_words(family->aggregation); i < words; i++) {
		total += counts[i];
		if (i >= span.first && i <= span.last)
			text_printf(out, "%s_bucket{%s%sle=\"%" PRId64 "\"} %" PRIu64 "\n", name,
				    labels, comma, aggregation_bucket_top(family->aggregation, i),
				    total);
	}
	text_printf(out, "%s_bucket{%s%sle=\"+Inf\"} %" PRIu64 "\n", name, labels, comma, total);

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

/* A file of an earlier release has other help, which must then be ours too. */
static void put_family(struct text *out, const struct metric_family *family,
		       const struct metric_declarations *neighbours)
{
	const struct metric_declaration *other = map_get_string(&neighbours->by_name, family->name);
	const struct aggregation *aggregation = family->aggregation;
	bool is_histogram = aggregation_is_histogram(aggregation);
	struct bucket_span span = is_histogram ? buckets_in_use(family) : (struct bucket_span){ 0 };

	text_printf(out, "# HELP %s %s\n# TYPE %s %s\n", family->name,
		    other && other->help ? other->help : HELP, family->name, family->type);
	map_for_each(series, &family->series) {
		if (is_histogram)
			put_histogram(out, family, series, span);
		else
			put_plain(out, family, series);
	}
}

static void put_drops_and_faults(struct text *out, const struct metrics *metrics)
{
	text_puts(out, "# HELP " DROPS_METRIC " What the script could not keep.\n"
		       "# TYPE " DROPS_METRIC " counter\n");
	for (enum drop_kind kind = 0; kind < DROP_KIND_COUNT; kind++)
		text_printf(out, DROPS_METRIC "{%s%skind=\"%s\"} %" PRIu64 "\n",
			    metrics->script_label, *metrics->script_label ? "," : "",
			    drop_name(kind), metrics->drops[kind]);
	text_printf(out,
		    "# HELP " FAULTS_METRIC " Clauses that ended in a fault.\n"
		    "# TYPE " FAULTS_METRIC " counter\n" FAULTS_METRIC "{%s} %" PRIu64 "\n",
		    metrics->script_label, metrics->faults);
}

static void print_beside(struct metrics *metrics, const struct metric_declarations *neighbours,
			 struct text *out)
{
	CLEANUP(arena_free) struct arena arena = { 0 };

	vec_for_each(family, &metrics->families)
		gather_series(metrics, family, &arena);
	vec_for_each(family, &metrics->families) {
		if (family->is_part || !family->series.entries.count)
			continue;
		if (neighbours->by_name.entries.count)
			metric_family_avoid(&metrics->arena, family, &metrics->families,
					    neighbours);
		put_family(out, family, neighbours);
	}
	vec_for_each(family, &metrics->families)
		map_free(&family->series);
	put_drops_and_faults(out, metrics);
}

void metrics_print(struct metrics *metrics, struct text *out)
{
	print_beside(metrics, &(struct metric_declarations){ 0 }, out);
}

struct error *metrics_write(struct metrics *metrics)
{
	CLEANUP(metric_declarations_free) struct metric_declarations neighbours = { 0 };
	CLEANUP(text_free) struct text out = { 0 };

	if (!metrics->path)
		return NULL;
	textfile_read_neighbours(metrics->path, &neighbours);
	print_beside(metrics, &neighbours, &out);
	return textfile_replace(metrics->path, &out);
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
		  strlen(name) -
			  (string_ends_with(name, TEXTFILE_SUFFIX) ? strlen(TEXTFILE_SUFFIX) : 0));
	return arena_strdup(arena, text_string(&label));
}

struct error *metrics_create(const char *path, struct aggregation *const *aggregations,
			     size_t count, struct names *names, struct metrics **result)
{
	struct metrics *metrics = *result = xcalloc(1, sizeof(*metrics));

	*metrics = (struct metrics){ .path = path, .names = names };
	metrics->script_label = path ? script_label(&metrics->arena, path) : "";
	TRY(metric_families_create(&metrics->arena, aggregations, count, &metrics->families));
	return metrics_write(metrics);
}

void metrics_destroy(struct metrics *metrics)
{
	arena_free(&metrics->arena);
	free(metrics);
}
