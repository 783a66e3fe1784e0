/* Aggregations in user space, against arithmetic done another way. */
#include <math.h>

#include "record/agg_table.h"
#include "unit.h"

struct fixture {
	struct aggregation aggregation;
	struct field key;
};

static struct agg_table *open_table(struct fixture *fixture, enum aggregating_function function,
				    const struct type *key_type, uint32_t key_size)
{
	fixture->key = (struct field){ key_type, 0, key_size };
	fixture->aggregation = (struct aggregation){ .function = function,
						     .keys = { &fixture->key, 1 },
						     .key_size = key_size };
	return fixture->aggregation.table = agg_table_create(&fixture->aggregation, 0);
}

static void close_table(struct fixture *fixture)
{
	agg_table_destroy(fixture->aggregation.table);
}

static struct agg_listing list(const struct agg_table *table, struct options options)
{
	return agg_listing_create(&table->aggregation, 1, &options);
}

static int64_t key_at(const struct agg_listing *listing, size_t index)
{
	return *(const int64_t *)listing->lines.items[index].key;
}

/* Each value arrives as if from a CPU of its own, so every sum is a merge. */
static int64_t merged_deviation(const int64_t *values, size_t count)
{
	const struct aggregation aggregation = { .function = AGGREGATE_STDDEV };
	uint64_t total[4] = { 0 };

	for (size_t i = 0; i < count; i++) {
		unsigned __int128 square = (unsigned __int128)((__int128)values[i] * values[i]);

		aggregation_merge(&aggregation, total,
				  (uint64_t[]){ 1, values[i], square, square >> 64 });
	}
	return aggregation_result(&aggregation, total);
}

TEST(deviation_matches_two_passes_in_floating_point)
{
	unsigned short seed[3] = { 1 };

	assert_int_equal(merged_deviation((int64_t[]){ 1000, 1001 }, 2), 0);
	for (int round = 0; round < 2000; round++) {
		int64_t values[16], centre = jrand48(seed) * (INT64_C(1) << round % 24);
		size_t count = 1 + round % ARRAY_SIZE(values);
		long double mean = 0, variance = 0;

		for (size_t i = 0; i < count; i++) {
			int64_t offset = jrand48(seed) >> round % 31;

			values[i] = centre + offset;
			mean += offset;
		}
		for (size_t i = 0; i < count; i++)
			variance += powl(values[i] - centre - mean / count, 2);
		assert_int_equal(merged_deviation(values, count), (int64_t)sqrtl(variance / count));
	}
}

TEST(buckets_rise_and_end_where_they_should)
{
	static const struct {
		struct aggregation aggregation;
		size_t words;
		int64_t first, last;
	} cases[] = {
		{ { .function = AGGREGATE_QUANTIZE }, 127, -(INT64_C(1) << 62), INT64_C(1) << 62 },
		{ { .function = AGGREGATE_LQUANTIZE, .low = -10, .high = 20, .step = 5 },
		  8,
		  -10,
		  20 },
		{ { .function = AGGREGATE_LLQUANTIZE, .high = 2, .step = 20, .factor = 10 },
		  93,
		  -1000,
		  1000 },
		{ { .function = AGGREGATE_LLQUANTIZE,
		    .low = 1,
		    .high = 3,
		    .step = 5,
		    .factor = 10 },
		  33,
		  -10000,
		  10000 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct aggregation *aggregation = &cases[i].aggregation;
		int64_t previous = INT64_MIN;

		assert_int_equal(aggregation_words(aggregation), cases[i].words);
		assert_int_equal(aggregation_bucket(aggregation, 0).bound, cases[i].first);
		for (size_t index = 1; index < cases[i].words; index++) {
			struct bucket bucket = aggregation_bucket(aggregation, index);
			int64_t bound = bucket.kind == BUCKET_NEAR_ZERO ? 0 : bucket.bound;

			assert_true(bound > previous);
			previous = bound;
		}
		assert_int_equal(previous, cases[i].last);
	}
}

TEST(many_keys_sort_and_truncate)
{
	enum {
		KEYS = 100000,
		STRIDE = 7919, /* a prime, so that every value occurs once */
	};
	CLEANUP(close_table) struct fixture fixture;
	struct agg_table *table = open_table(&fixture, AGGREGATE_SUM, type_integer(8, true), 8);

	for (int64_t key = 0; key < KEYS; key++) {
		agg_table_add(table, 0, &key, &(uint64_t){ key * STRIDE % KEYS });
		agg_table_add(table, 0, &key, &(uint64_t){ -KEYS / 2 });
	}

	CLEANUP(agg_listing_free) struct agg_listing all = list(table, (struct options){ 0 });

	assert_int_equal(all.lines.count, KEYS);
	for (int64_t i = 0; i < KEYS; i++)
		assert_int_equal(key_at(&all, i) * STRIDE % KEYS, i);
	agg_table_truncate(table, 10);
	agg_table_truncate(table, -2);

	CLEANUP(agg_listing_free)
	struct agg_listing left = list(table, (struct options){ .aggsortrev = true });

	assert_int_equal(left.lines.count, 2);
	assert_int_equal(key_at(&left, 0) * STRIDE % KEYS, KEYS - 9);
	assert_int_equal(key_at(&left, 1) * STRIDE % KEYS, KEYS - 10);
}

TEST(a_cleared_minimum_shows_zero_and_starts_afresh)
{
	CLEANUP(close_table) struct fixture fixture;
	struct agg_table *table = open_table(&fixture, AGGREGATE_MIN, type_integer(8, true), 8);

	agg_table_add(table, 0, &(int64_t){ 1 }, &(uint64_t){ 3 ^ INT64_MAX });
	agg_table_add(table, 0, &(int64_t){ 2 }, &(uint64_t){ 3 ^ INT64_MAX });
	agg_table_clear(table);
	agg_table_add(table, 0, &(int64_t){ 2 }, &(uint64_t){ 9 ^ INT64_MAX });

	CLEANUP(agg_listing_free) struct agg_listing listing = list(table, (struct options){ 0 });

	assert_int_equal(listing.lines.items[0].cells->rank, 0);
	assert_int_equal(listing.lines.items[1].cells->rank, 9);
}

TEST(strings_of_different_sizes_join)
{
	static const struct type string = { TYPE_STRING, .size = 32 };
	CLEANUP(close_table) struct fixture narrow, wide;

	agg_table_add(open_table(&narrow, AGGREGATE_COUNT, &string, 8), 0, (char[8]){ "ls" },
		      &(uint64_t){ 1 });
	agg_table_add(open_table(&wide, AGGREGATE_COUNT, &string, 32), 0, (char[32]){ "ls" },
		      &(uint64_t){ 2 });
	agg_table_add(wide.aggregation.table, 0, (char[32]){ "a longer name" }, &(uint64_t){ 3 });

	const struct aggregation *both[] = { &narrow.aggregation, &wide.aggregation };
	CLEANUP(agg_listing_free)
	struct agg_listing listing = agg_listing_create(both, 2, &(struct options){ 0 });

	assert_int_equal(listing.lines.count, 2);
	assert_string_equal(listing.lines.items[0].key, "a longer name");
	assert_null(listing.lines.items[0].cells[0].row);
	assert_int_equal(listing.lines.items[1].cells[0].rank, 1);
	assert_int_equal(listing.lines.items[1].cells[1].rank, 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(deviation_matches_two_passes_in_floating_point),
		cmocka_unit_test(buckets_rise_and_end_where_they_should),
		cmocka_unit_test(many_keys_sort_and_truncate),
		cmocka_unit_test(a_cleared_minimum_shows_zero_and_starts_afresh),
		cmocka_unit_test(strings_of_different_sizes_join),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
