/* Which parts of the kernel's memory for unwind tables are taken. */
#pragma once

#include "base/vec.h"

struct table_extent {
	uint64_t start, end;
};

struct table_space {
	struct table_extent whole;      /* does not start at 0 */
	VEC(struct table_extent) taken; /* in order; on the heap */
};

/* The start of the first gap that is large enough, or 0. */
uint64_t table_space_take(struct table_space *space, uint64_t size);
void table_space_give_back(struct table_space *space, uint64_t start);
