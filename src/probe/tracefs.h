/* What only tracefs has. It is reached through a mount that is attached to no folder. */
#pragma once

#include "base/text.h"
#include "probe/probe.h"

/* The mount lasts until the descriptor, and all that was opened through it, is closed. */
MUST_USE struct error *tracefs_mount(bool is_writable, int *root);

/* Appends a file, named from the root of tracefs. */
MUST_USE struct error *tracefs_read(struct catalog *catalog, const char *path,
				    struct text *contents);
