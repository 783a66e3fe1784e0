#include "record/table.h"

struct table *table_create(const struct aggregation *aggregation)
{
	struct table *table = xcalloc(1, sizeof(*table));

	*table = (struct table){ .aggregation = aggregation, .divisor = 1 };
	return table;
}

static void free_rows(struct map *rows)
{
	map_for_each(entry, rows)
		free(entry->value);
	map_free(rows);
}

void table_destroy(struct table *table)
{
	if (table)
		free_rows(&table->rows);
	free(table);
}

static size_t value_size(const struct table *table)
{
	return aggregation_words(table->aggregation) * sizeof(uint64_t);
}

static void merge(struct table *table, const void *key, const uint64_t *value, bool cleared)
{
	void **slot = map_slot(&table->rows, key, table->aggregation->key_size);
	struct row *row = *slot;

	if (!row) {
		*slot = row = xcalloc(1, sizeof(*row) + value_size(table));
		row->cleared = true;
	}
	row->cleared &= cleared;
	aggregation_merge(table->aggregation, row->value, value);
}

void table_add(struct table *table, const void *key, const uint64_t *value)
{
	merge(table, key, value, false);
}

void table_clear(struct table *table)
{
	map_for_each(entry, &table->rows) {
		struct row *row = entry->value;

		row->cleared = true;
		memset(row->value, 0, value_size(table));
	}
}

void table_truncate(struct table *table, int64_t keep)
{
	uint64_t count = keep < 0 ? -(uint64_t)keep : (uint64_t)keep;
	struct listing listing = { 0 };

	if (count >= table->rows.entries.count)
		return;
	if (count)
		listing = listing_create(&table->aggregation, 1,
					 &(struct options){ .aggsortrev = keep > 0 });

	struct map old = table->rows;

	table->rows = (struct map){ 0 };
	for (size_t i = 0; i < count; i++) {
		const struct line *line = &listing.lines.items[i];

		merge(table, line->key, line->cells->row->value, line->cells->row->cleared);
	}
	listing_free(&listing);
	free_rows(&old);
}

void table_rekey(struct table *table,
		 void (*rewrite)(void *context, const struct aggregation *aggregation, void *key),
		 void *context)
{
	struct map old = table->rows;

	table->rows = (struct map){ 0 };
	map_for_each(entry, &old) {
		const struct row *row = entry->value;

		rewrite(context, table->aggregation, entry->key);
		merge(table, entry->key, row->value, row->cleared);
	}
	free_rows(&old);
}
