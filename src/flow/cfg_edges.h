/* The second half of cfg_build(). */
#pragma once

#include "flow/cfg.h"

/* Fills in the nodes' links, exits and stack offsets. `is_whole` says that every byte decoded. */
void cfg_add_edges(struct arena *arena, struct cfg *cfg, const struct cfg_environment *env,
		   bool is_whole);
