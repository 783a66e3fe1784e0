/* The names, types and labels under which Prometheus knows a script's aggregations. */
#pragma once

#include "output/metrics/textfile.h"
#include "record/agg_table.h"

#define DROPS_METRIC METRIC_PREFIX "script_drops_total"
#define FAULTS_METRIC METRIC_PREFIX "script_errors_total"

struct metric_family {
	const struct aggregation *aggregation;
	const char *name, *type;
	const char **labels;             /* one for each key */
	const struct metric_family *sum; /* of a histogram: the script's @NAME_sum, if it has one */
	bool is_part;                    /* it is such a sum */
	struct map series;               /* while writing: a value's words, by its labels as text */
};

typedef VEC(struct metric_family) metric_family_list;

/* Fails if two would share a name. */
MUST_USE struct error *metric_families_create(struct arena *arena,
					      struct aggregation *const *aggregations, size_t count,
					      metric_family_list *families);

/*
 * node_exporter drops a metric whose type differs from that of the same name in another file. So
 * `family`, one of `families`, takes its function into its name if that would happen, and says so.
 */
void metric_family_avoid(struct arena *arena, struct metric_family *family,
			 const metric_family_list *families,
			 const struct metric_declarations *neighbours);
