#include "engine/ustack/table_space.h"

#include <string.h>

uint64_t table_space_take(struct table_space *space, uint64_t size)
{
	uint64_t start = space->whole.start;
	size_t at = 0;

	size = align_up(size, sizeof(uint64_t));
	while (at < space->taken.count && space->taken.items[at].start - start < size)
		start = space->taken.items[at++].end;
	if (space->whole.end - start < size)
		return 0;
	vec_push(&space->taken, { 0 });

	struct table_extent *gap = &space->taken.items[at];

	memmove(gap + 1, gap, (space->taken.count - 1 - at) * sizeof(*gap));
	*gap = (struct table_extent){ start, start + size };
	return start;
}

void table_space_give_back(struct table_space *space, uint64_t start)
{
	size_t kept = 0;

	vec_for_each(extent, &space->taken) {
		if (extent->start != start)
			space->taken.items[kept++] = *extent;
	}
	space->taken.count = kept;
}
