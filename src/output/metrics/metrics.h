/*
 * --metrics: a sink that passes everything on to another, and keeps a file in Prometheus's text
 * format up to date with the aggregations, the drops and the faults. See docs/monitoring.md.
 */
#pragma once

#include "output/names.h"
#include "record/sink.h"

struct metrics;

/*
 * Writes the file once, so that a bad path fails before anything is traced. The result keeps the
 * pointers. It calls `inner` for everything but the totals.
 */
MUST_USE struct error *metrics_create(const char *path, struct aggregation *const *aggregations,
				      size_t count, struct names *names, struct sink *inner,
				      struct metrics **metrics);
void metrics_destroy(struct metrics *metrics);
DEFINE_CLEANUP(struct metrics *, metrics_destroy)

struct sink *metrics_sink(struct metrics *metrics);

/* Replaces the file. */
MUST_USE struct error *metrics_write(struct metrics *metrics);
