/* The bar charts of quantize(), lquantize() and llquantize(). */
#include <math.h>

#include "output/text/printer.h"

enum {
	LABEL_WIDTH = 16,
	BAR_WIDTH = 40,
	COUNT_WIDTH = 9,
};

struct chart {
	size_t first, last; /* the buckets shown */
	long double total;  /* of the counts' magnitudes */
	int left;           /* columns before the axis, for negative counts */
};

/* An empty histogram shows three buckets all the same. */
static struct chart empty_chart(const struct aggregation *aggregation, size_t buckets)
{
	size_t first = 0;

	if (aggregation->function != AGGREGATE_LQUANTIZE)
		first = buckets / 2 - (aggregation->function == AGGREGATE_QUANTIZE);
	return (struct chart){ .first = first, .last = MIN(first + 2, buckets - 1) };
}

/* Shows every bucket from the first in use to the last, and one more at each end. */
static struct chart plan_chart(const struct aggregation *aggregation, const uint64_t *counts)
{
	size_t buckets = aggregation_words(aggregation);
	struct chart chart = empty_chart(aggregation, buckets);
	bool positives = false, negatives = false;

	for (size_t i = 0; counts && i < buckets; i++) {
		int64_t count = (int64_t)counts[i];

		if (!count)
			continue;
		if (!positives && !negatives)
			chart.first = i ? i - 1 : 0;
		chart.last = MIN(i + 1, buckets - 1);
		chart.total += fabsl((long double)count);
		positives |= count > 0;
		negatives |= count < 0;
	}
	if (negatives)
		chart.left = positives ? BAR_WIDTH / 2 : BAR_WIDTH;
	return chart;
}

static void print_label(struct text *out, struct bucket bucket)
{
	static const char *const relations[] = {
		[BUCKET_PLAIN] = "",
		[BUCKET_BELOW] = "< ",
		[BUCKET_AT_MOST] = "<= ",
		[BUCKET_AT_LEAST] = ">= ",
		[BUCKET_NEAR_ZERO] = "abs() < ",
	};
	size_t start = out->length;

	text_puts(out, relations[bucket.kind]);
	print_decimal(out, bucket.bound, true, 0);
	print_padding(out, start, LABEL_WIDTH);
}

static void print_bar(struct text *out, const struct chart *chart, int64_t count)
{
	int right = BAR_WIDTH - chart->left, room = count < 0 ? chart->left : right;
	int length = count ? (int)(fabsl((long double)count) * room / chart->total + 0.5L) : 0;
	char *bar = memset(text_extend(out, BAR_WIDTH + 1), ' ', BAR_WIDTH + 1);

	bar[chart->left] = '|';
	memset(bar + (count < 0 ? chart->left - length : chart->left + 1), '@', length);
}

void print_histogram(struct text *out, const struct aggregation *aggregation,
		     const uint64_t *counts)
{
	struct chart chart = plan_chart(aggregation, counts);

	text_puts(out, "\n           value  ------------- Distribution ------------- count    \n");
	for (size_t i = chart.first; i <= chart.last; i++) {
		int64_t count = counts ? (int64_t)counts[i] : 0;

		print_label(out, aggregation_bucket(aggregation, i));
		text_putc(out, ' ');
		print_bar(out, &chart, count);
		text_putc(out, ' ');
		print_decimal(out, count / aggregation->table->divisor, true, -COUNT_WIDTH);
		text_putc(out, '\n');
	}
}
