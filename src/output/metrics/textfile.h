/* A file in the folder of node_exporter's textfile collector. */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "base/text.h"

#define METRIC_PREFIX "dowse_"
#define TEXTFILE_SUFFIX ".prom"

/* What a file's comments say of a metric. Either may be NULL. */
struct metric_declaration {
	const char *type, *help;
};

/* A zeroed one is empty. */
struct metric_declarations {
	struct map by_name;
	struct arena arena;
};

void metric_declarations_free(struct metric_declarations *declarations);

/* Reads what the other readable files beside `path` declare with Dowse's prefix. */
void textfile_read_neighbours(const char *path, struct metric_declarations *declarations);

MUST_USE struct error *textfile_replace(const char *path, const struct text *contents);
