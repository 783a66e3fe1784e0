/* Probes the place that a call returns to, and the call before it: see abi/tail_call.h. */
#pragma once

#include "probe/user_object.h"

/* A return address, as an offset in a file that one process has mapped. */
struct return_place {
	struct user_object *object;
	uint64_t offset;
	int32_t pid, program_fd;
};

/* The links belong to the file's write guard. */
MUST_USE struct error *return_site_attach(struct catalog *catalog,
					  const struct return_place *place);
