/* An aggregation's data in user space, and the order in which it is shown. */
#pragma once

#include "base/map.h"
#include "options/options.h"
#include "record/aggregation.h"

const char *aggregation_function_name(const struct aggregation *aggregation);
bool aggregation_is_histogram(const struct aggregation *aggregation);
void aggregation_merge(const struct aggregation *aggregation, uint64_t *total,
		       const uint64_t *part);

/* The scalar result of an aggregation that is not a histogram. */
int64_t aggregation_result(const struct aggregation *aggregation, const uint64_t *value);

enum bucket_kind {
	BUCKET_PLAIN,     /* from `bound` to the next bucket's */
	BUCKET_BELOW,     /* value < bound */
	BUCKET_AT_MOST,   /* value <= bound */
	BUCKET_AT_LEAST,  /* value >= bound */
	BUCKET_NEAR_ZERO, /* |value| < bound */
};

struct bucket {
	enum bucket_kind kind;
	int64_t bound;
};

/* What word number `index` of a histogram's value counts. */
struct bucket aggregation_bucket(const struct aggregation *aggregation, size_t index);

/* The greatest value in a bucket other than the last. */
int64_t aggregation_bucket_top(const struct aggregation *aggregation, size_t index);

struct agg_row {
	bool cleared;     /* nothing was added since agg_table_clear() */
	uint64_t value[]; /* the total, and then that of each CPU that the table keeps apart */
};

struct agg_table {
	const struct aggregation *aggregation;
	struct map rows; /* from a key to its struct agg_row */
	int64_t divisor; /* from normalize(); above 0 */
	uint32_t cpu_count;
	bool printed;
};

static inline const uint64_t *row_value_on(const struct agg_table *table, const struct agg_row *row,
					   uint32_t cpu)
{
	return row->value + (1 + cpu) * aggregation_words(table->aggregation);
}

/* Zeroes the values and keeps the keys. */
void agg_table_clear(struct agg_table *table);

/* Keeps the rows with the `keep` greatest values, or the -`keep` least. */
void agg_table_truncate(struct agg_table *table, int64_t keep);

/* Lets `rewrite` change each key in place, and merges the rows whose keys become equal. */
void agg_table_rekey(struct agg_table *table,
		     void (*rewrite)(void *context, const struct aggregation *aggregation,
				     void *key),
		     void *context);

/* What one aggregation holds for one key. */
struct agg_cell {
	const struct agg_row *row; /* NULL if it holds nothing, which shows as zero */
	__int128 rank;             /* its result; of a histogram, about the sum of what was added */
	int64_t zeros;             /* how often zero was added to a histogram, which breaks ties */
};

/* One key of one or more aggregations. */
struct agg_line {
	const struct aggregation *layout; /* the one whose fields describe `key` */
	const void *key;
	struct agg_cell *cells; /* one for each aggregation */
};

/* It points into the tables, and is valid until one of them changes. */
struct agg_listing {
	struct arena arena;
	VEC(struct agg_line) lines;
};

/* Joins aggregations whose keys have like types, in the order that the aggsort options ask. */
struct agg_listing agg_listing_create(const struct aggregation *const *aggregations, size_t count,
				      const struct options *options);
void agg_listing_free(struct agg_listing *listing);
