/* The engine's side of abi/tail_call.h: it attaches probes to return addresses on request. */
#pragma once

#include "engine/loaded_image.h"

/* A zeroed one is ready. */
struct return_sites {
	struct map processes; /* from a pid to its struct caller_process */
	struct map files;     /* the set of user objects that have had a site */
	size_t count;         /* of sites in all live processes */
	uint64_t last_sweep;
	unsigned warnings;
};

void return_sites_free(struct return_sites *sites);

/* Answers every request. Call it before the held threads are released. */
void return_sites_serve(struct return_sites *sites, struct loaded_image *loaded);

/* From time to time, frees what is kept for processes that have ended. */
void return_sites_sweep(struct return_sites *sites, struct loaded_image *loaded, uint64_t now);
