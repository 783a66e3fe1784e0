/* A firing that waits for a page of user memory: see compile/lower/suspend.c. */
#pragma once

#include <stdint.h>

enum {
	SUSPENSION_OFFSET = sizeof(uint64_t), /* in the firing's frame */
	SAVED_ARGUMENTS = 6,
};

struct suspension {
	uint64_t point;        /* where to resume, from 1; 0 once the firing is there */
	uint64_t absent;       /* the address that it waits for */
	uint64_t timestamp;    /* of the call's entry */
	uint64_t mm;           /* the address space that its pointers lead into */
	uint64_t has_executed; /* so that address space is gone */
	uint64_t scratch_used; /* before the statement that is run again */
	uint64_t arguments[SAVED_ARGUMENTS];
};
