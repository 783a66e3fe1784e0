/* Probes that come to exist while tracing, as a library or a kernel module is loaded. */
#pragma once

#include "engine/following.h"
#include "engine/return_sites.h"
#include "engine/ustack/user_stacks.h"

struct script;

struct late_probes {
	struct script *script; /* NULL to add none */
	struct user_stacks *stacks;
	struct holder *holder; /* NULL until a process is watched */
	struct return_sites return_sites;
	struct following following;
	uint64_t last_poll; /* when */

	/* As far as they have been answered: see struct holds. */
	uint64_t holds_expired, holds_timed, execs_unheld;
};

/* Call before the probes are opened. */
MUST_USE struct error *late_probes_start(struct late_probes *late,
					 const struct loaded_image *loaded);

/* Matches the script again, and attaches what is new. */
MUST_USE struct error *late_probes_add(struct late_probes *late, struct loaded_image *loaded,
				       struct bpf_image *image);

/* Attaches to whatever has appeared, and lets the threads that were held for it go on. */
void late_probes_serve(struct late_probes *late, struct loaded_image *loaded,
		       struct bpf_image *image, uint64_t now);

/* How many nanoseconds may pass before it is called again. */
uint64_t late_probes_timeout(struct catalog *catalog);

/* Call once the probes are detached, so that no process stays held. */
void late_probes_finish(struct late_probes *late, const struct loaded_image *loaded);
