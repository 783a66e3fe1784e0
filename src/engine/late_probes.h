/* Probes that come to exist while tracing, as a library or a kernel module is loaded. */
#pragma once

#include "engine/user_stacks.h"

struct script;

struct late_probes {
	struct script *script; /* NULL to add none */
	struct user_stacks *stacks;
	uint64_t loader_changes;
	uint64_t modules_checked; /* when */
};

/* Attaches to whatever has appeared, and lets a process that was held for it go on. */
void late_probes_serve(struct late_probes *late, struct kernel *kernel, struct image *image,
		       uint64_t now);

/* How many nanoseconds may pass before it is called again. */
uint64_t late_probes_patience(struct catalog *catalog);

/* Call once the probes are detached, so that no process stays held. */
void late_probes_finish(struct late_probes *late, const struct kernel *kernel);
