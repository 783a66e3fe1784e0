/* The arithmetic of one value of an aggregation. */
#include "record/aggregation.h"

#include "record/agg_table.h"

enum {
	QUANTIZE_ZERO = 63,
	QUANTIZE_BUCKETS = 2 * QUANTIZE_ZERO + 1,
};

static size_t lquantize_levels(const struct aggregation *aggregation)
{
	return ((uint64_t)aggregation->high - (uint64_t)aggregation->low) / aggregation->step;
}

static int64_t buckets_at_magnitude(const struct aggregation *aggregation, int64_t magnitude)
{
	if (magnitude == 0 && aggregation->step > aggregation->factor)
		return aggregation->factor - 1;
	return aggregation->step - aggregation->step / aggregation->factor;
}

/* How many buckets lie on each side of the middle one. */
static size_t llquantize_side(const struct aggregation *aggregation)
{
	return 1 + buckets_at_magnitude(aggregation, aggregation->low) +
	       (aggregation->high - aggregation->low) * buckets_at_magnitude(aggregation, 1);
}

size_t aggregation_words(const struct aggregation *aggregation)
{
	switch (aggregation->function) {
	case AGGREGATE_AVG:
		return 2;
	case AGGREGATE_STDDEV:
		return 4;
	case AGGREGATE_QUANTIZE:
		return QUANTIZE_BUCKETS;
	case AGGREGATE_LQUANTIZE:
		return lquantize_levels(aggregation) + 2;
	case AGGREGATE_LLQUANTIZE:
		return 2 * llquantize_side(aggregation) + 1;
	default:
		return 1;
	}
}

bool aggregation_is_histogram(const struct aggregation *aggregation)
{
	return aggregation->function >= AGGREGATE_QUANTIZE;
}

void aggregation_merge(const struct aggregation *aggregation, uint64_t *total, const uint64_t *part)
{
	size_t words = aggregation_words(aggregation);

	if (aggregation->function == AGGREGATE_MIN || aggregation->function == AGGREGATE_MAX) {
		total[0] = MAX(total[0], part[0]);
		return;
	}
	for (size_t i = 0; i < words; i++)
		total[i] += part[i];
	if (aggregation->function == AGGREGATE_STDDEV)
		total[3] += total[2] < part[2];
}

static uint64_t square_root(unsigned __int128 square)
{
	uint64_t root = 0;

	for (uint64_t bit = UINT64_C(1) << 63; bit; bit >>= 1) {
		if ((unsigned __int128)(root | bit) * (root | bit) <= square)
			root |= bit;
	}
	return root;
}

/* Corrects for the truncated mean's remainder, or the values 1000 and 1001 would give 31. */
static int64_t deviation(const uint64_t *value)
{
	__int128 count = value[0], sum = (int64_t)value[1];
	__int128 mean = sum / count, rest = sum % count;
	unsigned __int128 squares = (unsigned __int128)value[3] << 64 | value[2];

	squares -= (unsigned __int128)(mean * (sum + rest));
	squares -= (unsigned __int128)((rest * rest + count - 1) / count);
	return (int64_t)square_root(squares / count);
}

int64_t aggregation_result(const struct aggregation *aggregation, const uint64_t *value)
{
	switch (aggregation->function) {
	case AGGREGATE_AVG:
		return value[0] ? (int64_t)((__int128)(int64_t)value[1] / value[0]) : 0;
	case AGGREGATE_STDDEV:
		return value[0] ? deviation(value) : 0;
	case AGGREGATE_MIN:
		return (int64_t)(value[0] ^ INT64_MAX);
	case AGGREGATE_MAX:
		return (int64_t)(value[0] ^ (uint64_t)INT64_MIN);
	default:
		return (int64_t)value[0];
	}
}

static struct bucket quantize_bucket(size_t index)
{
	if (index == QUANTIZE_ZERO)
		return (struct bucket){ BUCKET_PLAIN, 0 };
	if (index > QUANTIZE_ZERO)
		return (struct bucket){ BUCKET_PLAIN, INT64_C(1) << (index - QUANTIZE_ZERO - 1) };
	return (struct bucket){ BUCKET_PLAIN, -(INT64_C(1) << (QUANTIZE_ZERO - 1 - index)) };
}

static struct bucket lquantize_bucket(const struct aggregation *aggregation, size_t index)
{
	if (index == 0)
		return (struct bucket){ BUCKET_BELOW, aggregation->low };
	return (struct bucket){
		index > lquantize_levels(aggregation) ? BUCKET_AT_LEAST : BUCKET_PLAIN,
		(int64_t)(aggregation->low + (index - 1) * aggregation->step),
	};
}

static uint64_t power(uint64_t base, int64_t exponent)
{
	uint64_t result = 1;

	while (exponent--)
		result *= base;
	return result;
}

/* The lower bound of positive bucket number `before`, counted from 0. */
static uint64_t llquantize_bound(const struct aggregation *aggregation, int64_t before)
{
	int64_t magnitude = aggregation->low;
	uint64_t factor = aggregation->factor, steps = aggregation->step;

	while (before >= buckets_at_magnitude(aggregation, magnitude))
		before -= buckets_at_magnitude(aggregation, magnitude++);

	uint64_t start = power(factor, magnitude);

	if (before == 0 || (magnitude == 0 && steps > factor))
		return start + before;
	return (before + steps / factor) * (uint64_t)((unsigned __int128)start * factor / steps);
}

static struct bucket llquantize_bucket(const struct aggregation *aggregation, size_t index)
{
	size_t side = llquantize_side(aggregation);
	size_t distance = index > side ? index - side : side - index;

	if (distance == 0 && aggregation->low == 0)
		return (struct bucket){ BUCKET_PLAIN, 0 };
	if (distance == 0)
		return (struct bucket){ BUCKET_NEAR_ZERO,
					(int64_t)llquantize_bound(aggregation, 0) };

	uint64_t bound = llquantize_bound(aggregation, (int64_t)distance - 1);

	if (index > side)
		return (struct bucket){ distance == side ? BUCKET_AT_LEAST : BUCKET_PLAIN,
					(int64_t)bound };
	return (struct bucket){ distance == side ? BUCKET_AT_MOST : BUCKET_PLAIN, (int64_t)-bound };
}

struct bucket aggregation_bucket(const struct aggregation *aggregation, size_t index)
{
	if (aggregation->function == AGGREGATE_QUANTIZE)
		return quantize_bucket(index);
	if (aggregation->function == AGGREGATE_LQUANTIZE)
		return lquantize_bucket(aggregation, index);
	return llquantize_bucket(aggregation, index);
}

int64_t aggregation_bucket_top(const struct aggregation *aggregation, size_t index)
{
	struct bucket bucket = aggregation_bucket(aggregation, index);

	/* quantize() and llquantize() label a negative bucket by its end nearer to zero. */
	if (aggregation->function != AGGREGATE_LQUANTIZE && bucket.bound < 0)
		return bucket.bound;
	return aggregation_bucket(aggregation, index + 1).bound - 1;
}

const char *aggregation_function_name(const struct aggregation *aggregation)
{
	static const char *const names[] = {
		[AGGREGATE_COUNT] = "count",
		[AGGREGATE_SUM] = "sum",
		[AGGREGATE_AVG] = "avg",
		[AGGREGATE_STDDEV] = "stddev",
		[AGGREGATE_MIN] = "min",
		[AGGREGATE_MAX] = "max",
		[AGGREGATE_QUANTIZE] = "quantize",
		[AGGREGATE_LQUANTIZE] = "lquantize",
		[AGGREGATE_LLQUANTIZE] = "llquantize",
	};

	return names[aggregation->function];
}
