#pragma once

#include "probe/site.h"

/* Attaches to the raw tracepoint that the first site names. */
MUST_USE struct error *raw_tracepoint_attach(struct attachment *attachment);

/* Adds a link from any program to any tracepoint. */
MUST_USE struct error *raw_tracepoint_link(struct attachment *attachment, const char *name,
					   int program_fd);
