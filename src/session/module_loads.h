/*
 * Learns where the kernel puts each awaited module, so that addresses in it get names. By the time
 * that a record is read, its init code is gone from kallsyms, and after a failure all of it is.
 */
#pragma once

#include "session/session.h"

/* Before the script is compiled: keeps room for that probe. */
void module_loads_expect(struct session *session);

/* Adds a probe for the modules that have come to be awaited. Tracing must have begun. */
MUST_USE struct error *module_loads_watch(struct session *session);

/* Returns whether the record was of that probe. */
bool module_loads_take(struct session *session, struct record record);
