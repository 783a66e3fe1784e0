/* The path of the cgroup that a run is limited to, by which its successor is known. */
#pragma once

#include <stdint.h>

enum {
	SCOPE_NAMES_SIZE = 4096, /* PATH_MAX */
};

struct scope_path {
	uint64_t top_id; /* of the cgroup that the path starts at */

	/* From the innermost up, each with its NUL; and then an empty one. */
	uint8_t names[SCOPE_NAMES_SIZE];
};
