/* The aggregations, drops and faults in Prometheus's text format, for --metrics and --listen. */
#pragma once

#include "output/names.h"
#include "record/sink.h"

struct metrics;

/*
 * `path` is NULL if there is no file. Else it is written once, so that a bad path fails before
 * tracing. Keeps the pointers.
 */
MUST_USE struct error *metrics_create(const char *path, struct aggregation *const *aggregations,
				      size_t count, struct names *names, struct metrics **metrics);
void metrics_destroy(struct metrics *metrics);
DEFINE_CLEANUP(struct metrics *, metrics_destroy)

void metrics_count_fault(struct metrics *metrics);
void metrics_count_drops(struct metrics *metrics, const struct drops *drops);

void metrics_print(struct metrics *metrics, struct text *out);

/* Replaces the file, if there is one. */
MUST_USE struct error *metrics_write(struct metrics *metrics);
