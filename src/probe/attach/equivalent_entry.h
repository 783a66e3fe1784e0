/*
 * Moves a function's `entry` from its first instruction to a later push, which the kernel emulates.
 * Every call must come to that push with the same arguments, stack and memory, and nothing else
 * may.
 */
#pragma once

#include "probe/attach/uprobe.h"

/* Does nothing if there is no such push. The clauses must not look at other registers. */
void move_to_equivalent_entry(struct catalog *catalog, struct site *site);
