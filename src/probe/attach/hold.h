/* The engine's side of holding threads that have loaded new code: see abi/hold.h. */
#pragma once

#include "abi/runtime.h"
#include "probe/probe.h"

struct holder;

MUST_USE struct error *holder_create(struct trace_control *control, const struct catalog *catalog,
				     struct holder **holder);

/* Lets every thread go, so call it once the probes are closed. Accepts NULL. */
void holder_destroy(struct holder *holder);

/* Returns whether any thread waits. If so, attach its probes and call holder_release(). */
bool holder_accept(struct holder *holder);
void holder_release(struct holder *holder);
