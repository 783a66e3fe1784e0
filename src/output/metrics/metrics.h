/* --metrics: a file in Prometheus's text format, with the aggregations, the drops and the faults.
 */
#pragma once

#include "output/names.h"
#include "record/sink.h"

struct metrics;

/*
 * Writes the file once, so that a bad path fails before anything is traced. The result keeps the
 * pointers.
 */
MUST_USE struct error *metrics_create(const char *path, struct aggregation *const *aggregations,
				      size_t count, struct names *names, struct metrics **metrics);
void metrics_destroy(struct metrics *metrics);
DEFINE_CLEANUP(struct metrics *, metrics_destroy)

void metrics_count_fault(struct metrics *metrics);
void metrics_count_drops(struct metrics *metrics, const struct drops *drops);

/* Replaces the file. */
MUST_USE struct error *metrics_write(struct metrics *metrics);
