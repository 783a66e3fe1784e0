/* The map that makes a probe on a repeated string instruction fire once: see repeat.bpf.c. */
#pragma once

#include <stdint.h>

struct repeat_key {
	uint64_t thread, program, cookie, pc;
};

struct repeat_state {
	uint64_t count;    /* of iterations that are left */
	uint64_t pointers; /* the sum of the source and the destination */
};
