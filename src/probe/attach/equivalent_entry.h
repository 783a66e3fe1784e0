/*
 * Moves a function's `entry` from its first instruction to a later push or conditional branch,
 * which the kernel emulates. Every call must come there with the same arguments, stack and memory,
 * and nothing else may.
 */
#pragma once

#include "probe/attach/uprobe.h"

/* Does nothing if there is no such place. The clauses must not look at other registers. */
void move_to_equivalent_entry(struct catalog *catalog, struct site *site);
