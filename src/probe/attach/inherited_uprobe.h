/* Uprobes that a thread's children inherit, and that put no breakpoint into any other process. */
#pragma once

#include "probe/probe.h"

/* Whether this kernel has all that they need. */
bool inherited_uprobes_exist(struct catalog *catalog);

/* Fails if Dowse may not define them. */
MUST_USE struct error *inherited_uprobes_open(struct catalog *catalog);

/* Changes a copy of a uprobe mechanism. The place of each of its sites must name a family. */
void inherited_uprobes_adopt(struct mechanism *mechanism);
