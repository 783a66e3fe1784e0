/*
 * The sink between the engine and a command's own. It does what is the same for every output:
 * changing the tables for clear(), trunc() and their kin, keeping the metrics, and reporting the
 * faults and drops that the command's sink has no use for.
 */
#pragma once

#include "output/metrics/metrics.h"

struct relay {
	struct sink sink, *next;
	const struct options *options;
	struct names *names;
	struct metrics *metrics; /* may be NULL */
};

struct relay relay_create(struct sink *next, const struct options *options, struct names *names,
			  struct metrics *metrics);
