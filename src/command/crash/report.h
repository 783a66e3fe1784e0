/* The sink that turns each record of user.d or kernel.d into a report. */
#pragma once

#include "options/options.h"
#include "output/branch_history.h"
#include "output/writer.h"
#include "probe/branch/recorder.h"
#include "record/sink.h"

struct crash_report {
	struct sink sink;
	struct writer *writer;
	const struct options *options;
	struct symbolizer *symbolizer;
	const struct branch_recorder *recorder;
	size_t count;

	/* Called after each report. May be NULL. */
	struct error *(*after)(struct sink *sink);
};

/* Appends the D that must come before user.d. Both need `wanted` to be defined. */
void crash_report_prelude(struct text *script);

/* The sink keeps the pointers, and owns nothing. */
struct crash_report crash_report_create(struct writer *writer, const struct options *options,
					struct symbolizer *symbolizer,
					const struct branch_recorder *recorder);
