/*
 * After a uprobe's program, its instruction must still be carried out. The kernel emulates a push,
 * a direct branch or a nop. Any other it single-steps, with a second trap that costs four times the
 * first. On x86-64, Dowse avoids that in two ways:
 *
 * - From Linux 6.18, a program may change the registers, and so emulates `ret` and the commonest
 *   first instructions itself: see bpf/emulate.bpf.c.
 * - On any kernel, `entry` can sit on a later push or branch: see equivalent_entry.h.
 */
#pragma once

#include "probe/attach/uprobe.h"

/* For a site that has not been moved. */
enum trap_kind site_trap_kind(struct catalog *catalog, const struct site *site);

/* Whether the kernel and the options let a program emulate. */
bool programs_can_emulate(struct catalog *catalog);

/* Where a task says whether it has a shadow stack; 0 if none can. */
uint64_t shadow_stack_features_offset(struct catalog *catalog);
