#include "record/agg_table.h"

struct agg_table *agg_table_create(const struct aggregation *aggregation, uint32_t cpu_count)
{
	struct agg_table *table = xcalloc(1, sizeof(*table));

	*table = (struct agg_table){ .aggregation = aggregation,
				     .divisor = 1,
				     .cpu_count = cpu_count };
	return table;
}

static void free_rows(struct map *rows)
{
	map_for_each(entry, rows)
		free(entry->value);
	map_free(rows);
}

void agg_table_destroy(struct agg_table *table)
{
	if (table)
		free_rows(&table->rows);
	free(table);
}

static size_t row_words(const struct agg_table *table)
{
	return (1 + table->cpu_count) * aggregation_words(table->aggregation);
}

static struct agg_row *row_for(struct agg_table *table, const void *key)
{
	void **slot = map_slot(&table->rows, key, table->aggregation->key_size);
	struct agg_row *row = *slot;

	if (!row) {
		*slot = row = xcalloc(1, sizeof(*row) + row_words(table) * sizeof(uint64_t));
		row->cleared = true;
	}
	return row;
}

static void merge(struct agg_table *table, const void *key, const struct agg_row *other)
{
	struct agg_row *row = row_for(table, key);

	row->cleared &= other->cleared;
	for (size_t i = 0; i < row_words(table); i += aggregation_words(table->aggregation))
		aggregation_merge(table->aggregation, row->value + i, other->value + i);
}

void agg_table_add(struct agg_table *table, uint32_t cpu, const void *key, const uint64_t *value)
{
	struct agg_row *row = row_for(table, key);

	row->cleared = false;
	aggregation_merge(table->aggregation, row->value, value);
	if (cpu < table->cpu_count)
		aggregation_merge(table->aggregation, (uint64_t *)row_value_on(table, row, cpu),
				  value);
}

void agg_table_clear(struct agg_table *table)
{
	map_for_each(entry, &table->rows) {
		struct agg_row *row = entry->value;

		row->cleared = true;
		memset(row->value, 0, row_words(table) * sizeof(uint64_t));
	}
}

void agg_table_truncate(struct agg_table *table, int64_t keep)
{
	uint64_t count = keep < 0 ? -(uint64_t)keep : (uint64_t)keep;
	struct agg_listing listing = { 0 };

	if (count >= table->rows.entries.count)
		return;
	if (count)
		listing = agg_listing_create(&table->aggregation, 1,
					     &(struct options){ .aggsortrev = keep > 0 });

	struct map old = table->rows;

	table->rows = (struct map){ 0 };
	for (size_t i = 0; i < count; i++) {
		const struct agg_line *line = &listing.lines.items[i];

		merge(table, line->key, line->cells->row);
	}
	agg_listing_free(&listing);
	free_rows(&old);
}

void agg_table_rekey(struct agg_table *table,
		     void (*rewrite)(void *context, const struct aggregation *aggregation,
				     void *key),
		     void *context)
{
	struct map old = table->rows;

	table->rows = (struct map){ 0 };
	map_for_each(entry, &old) {
		rewrite(context, table->aggregation, entry->key);
		merge(table, entry->key, entry->value);
	}
	free_rows(&old);
}
