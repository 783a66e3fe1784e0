/* Joins and sorts the rows of aggregations, in DTrace's order. */
#include "base/text.h"
#include "record/agg_table.h"
#include "symbolize/user_stack.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

struct sort_order {
	const struct options *options;
	size_t cell_count;
};

/* The representative value of a histogram bucket. */
static __int128 typical_value(struct bucket bucket, enum aggregating_function function)
{
	if (bucket.kind == BUCKET_NEAR_ZERO)
		return 0;
	if (bucket.kind == BUCKET_BELOW)
		return (__int128)bucket.bound - 1;
	return (__int128)bucket.bound +
	       (bucket.kind == BUCKET_AT_LEAST && function == AGGREGATE_LQUANTIZE);
}

static struct agg_cell cell_of(const struct aggregation *aggregation, const struct agg_row *row)
{
	struct agg_cell cell = { .row = row };

	if (!aggregation_is_histogram(aggregation)) {
		cell.rank = row->cleared ? 0 : aggregation_result(aggregation, row->value);
		return cell;
	}
	for (size_t i = 0, words = aggregation_words(aggregation); i < words; i++) {
		if (!row->value[i])
			continue;

		__int128 value =
			typical_value(aggregation_bucket(aggregation, i), aggregation->function);

		cell.rank =
			(__int128)((unsigned __int128)cell.rank + value * (int64_t)row->value[i]);
		if (!value)
			cell.zeros = (int64_t)row->value[i];
	}
	return cell;
}

/* DTrace sorts an integer key as unsigned, whatever its type. */
static uint64_t key_integer(const struct field *field, const void *key)
{
	unsigned unused_bits = 64 - 8 * MIN(field->type->size, 8);

	return (uint64_t)field_integer(field, key) << unused_bits >> unused_bits;
}

static int compare_words(const uint64_t *a, const uint64_t *b, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (a[i] != b[i])
			return COMPARE(a[i], b[i]);
	}
	return 0;
}

static int compare_field(const struct agg_line *a, const struct agg_line *b, size_t index)
{
	const struct field *left = &a->layout->keys.items[index];
	const struct field *right = &b->layout->keys.items[index];
	size_t size = MIN(left->size, right->size);

	if (type_is_scalar(left->type))
		return COMPARE(key_integer(left, a->key), key_integer(right, b->key));
	/* By name, since the pointers differ from run to run. */
	if (left->type->kind == TYPE_TRACE && left->type->form >= TRACE_USER_STACK)
		return strcmp(user_stack_text((const void *)field_integer(left, a->key)),
			      user_stack_text((const void *)field_integer(right, b->key)));
	if (left->type->kind == TYPE_TRACE)
		return compare_words(field_bytes(left, a->key), field_bytes(right, b->key),
				     size / sizeof(uint64_t));
	if (left->type->kind == TYPE_STRING)
		return strncmp(field_bytes(left, a->key), field_bytes(right, b->key), size);
	return memcmp(field_bytes(left, a->key), field_bytes(right, b->key), size);
}

/* Both comparisons start at the position that an option names, and wrap round. */
static int compare_keys(const struct agg_line *a, const struct agg_line *b,
			const struct sort_order *order)
{
	size_t count = a->layout->keys.count;
	size_t first = order->options->aggsortkeypos < count ? order->options->aggsortkeypos : 0;
	int result = 0;

	for (size_t i = 0; i < count && !result; i++)
		result = compare_field(a, b, (first + i) % count);
	return result;
}

static int compare_values(const struct agg_line *a, const struct agg_line *b,
			  const struct sort_order *order)
{
	size_t count = order->cell_count;
	size_t at = order->options->aggsortpos < count ? order->options->aggsortpos : 0;

	for (size_t i = 0; i < count; i++, at = at + 1 < count ? at + 1 : 0) {
		if (a->cells[at].rank != b->cells[at].rank)
			return COMPARE(a->cells[at].rank, b->cells[at].rank);
		if (a->cells[at].zeros != b->cells[at].zeros)
			return COMPARE(a->cells[at].zeros, b->cells[at].zeros);
	}
	return 0;
}

static int compare_lines(const void *a, const void *b, void *context)
{
	const struct sort_order *order = context;
	int result = order->options->aggsortkey ? 0 : compare_values(a, b, order);

	if (!result)
		result = compare_keys(a, b, order);
	return order->options->aggsortrev ? -result : result;
}

/* Like keys may be laid out differently in two aggregations, but they pack to the same bytes. */
static void pack_key(const struct aggregation *aggregation, const void *key, struct text *packed)
{
	packed->length = 0;
	vec_for_each(field, &aggregation->keys) {
		const char *bytes = field_bytes(field, key);
		size_t size = field->type->kind == TYPE_STRING ? strnlen(bytes, field->size)
							       : field->size;

		while (size && !bytes[size - 1])
			size--;
		text_append(packed, &size, sizeof(size));
		text_append(packed, bytes, size);
	}
}

static void drop_zero_lines(struct agg_listing *listing, size_t cell_count)
{
	size_t kept = 0;

	vec_for_each(line, &listing->lines) {
		bool has_value = false;

		for (size_t i = 0; i < cell_count; i++)
			has_value |= line->cells[i].rank || line->cells[i].zeros;
		if (has_value)
			listing->lines.items[kept++] = *line;
	}
	listing->lines.count = kept;
}

struct agg_listing agg_listing_create(const struct aggregation *const *aggregations, size_t count,
				      const struct options *options)
{
	CLEANUP(map_free) struct map cells_by_key = { 0 };
	CLEANUP(text_free) struct text packed = { 0 };
	struct agg_listing listing = { 0 };

	for (size_t i = 0; i < count; i++) {
		map_for_each(entry, &aggregations[i]->table->rows) {
			void *unshared = NULL, **slot = &unshared;

			if (count > 1) {
				pack_key(aggregations[i], entry->key, &packed);
				slot = map_slot(&cells_by_key, packed.bytes, packed.length);
			}
			if (!*slot) {
				*slot = arena_array(&listing.arena, count, sizeof(struct agg_cell));
				vec_push(&listing.lines, { aggregations[i], entry->key, *slot });
			}
			((struct agg_cell *)*slot)[i] = cell_of(aggregations[i], entry->value);
		}
	}
	if (options->aggnonzero)
		drop_zero_lines(&listing, count);
	if (listing.lines.count)
		qsort_r(listing.lines.items, listing.lines.count, sizeof(struct agg_line),
			compare_lines, &(struct sort_order){ options, count });
	return listing;
}

void agg_listing_free(struct agg_listing *listing)
{
	vec_free(&listing->lines);
	arena_free(&listing->arena);
}
