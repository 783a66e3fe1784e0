/* An aggregation: its description, and its data once that has left the kernel. */
#pragma once

#include "record/record.h"

/* A value is a run of 64-bit words, in which all zeros means that nothing was added. */
enum aggregating_function {
	AGGREGATE_COUNT,  /* count */
	AGGREGATE_SUM,    /* sum */
	AGGREGATE_AVG,    /* count, sum */
	AGGREGATE_STDDEV, /* count, sum, and the sum of squares: low word, high word */
	AGGREGATE_MIN,    /* the greatest unsigned (value ^ INT64_MAX) */
	AGGREGATE_MAX,    /* the greatest unsigned (value ^ INT64_MIN) */
	/* 127 buckets: 63 for 0, 64 + n for 2^n and up, 62 - n for -2^n and down, 0 for -2^63. */
	AGGREGATE_QUANTIZE,
	/* Below `low`; then (high - low) / step buckets; then the rest. */
	AGGREGATE_LQUANTIZE,
	/*
	 * With N buckets for each sign: N for magnitudes below factor^low, N + k for the k-th
	 * positive bucket from 1, and N - k for its mirror. Each magnitude from `low` to `high` has
	 * steps - steps / factor buckets, or factor - 1 at magnitude 0 if steps > factor. The last
	 * bucket takes factor^(high + 1) and up.
	 */
	AGGREGATE_LLQUANTIZE,
};

struct aggregation {
	const char *name; /* without the @ */
	uint32_t index;   /* in order of first appearance */
	enum aggregating_function function;
	int64_t low, high, step; /* lquantize; for llquantize, the magnitudes and the steps */
	int64_t factor;

	VEC(struct field) keys; /* equal keys have equal bytes */
	uint32_t key_size;      /* set by compile/ */

	struct agg_table *table; /* set by engine/ */
};

size_t aggregation_words(const struct aggregation *aggregation);

static inline bool aggregation_has_user_stack(const struct aggregation *aggregation)
{
	vec_for_each(key, &aggregation->keys) {
		if (key->type->kind == TYPE_TRACE && key->type->form == TRACE_USER_STACK)
			return true;
	}
	return false;
}

/* The table keeps the values of `cpu_count` CPUs apart, beside their total. That may be 0. */
struct agg_table *agg_table_create(const struct aggregation *aggregation, uint32_t cpu_count);
void agg_table_destroy(struct agg_table *table);

/* Merges one CPU's value for a key into the table. */
void agg_table_add(struct agg_table *table, uint32_t cpu, const void *key, const uint64_t *value);
