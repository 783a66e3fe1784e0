/* Lists that only tracefs has. They are read through a mount that is attached to no folder. */
#pragma once

#include "base/text.h"
#include "probe/probe.h"

/* Appends a file, named from the root of tracefs. */
MUST_USE struct error *tracefs_read(struct catalog *catalog, const char *path,
				    struct text *contents);
