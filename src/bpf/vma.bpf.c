/* What the current process has mapped at an address. */
#include "bpf/vma.h"

ROUTINE uint64_t vma_search_descend(struct vma_search *search)
{
	if (!search || !search->entry)
		return false;

	uint64_t type = search->entry >> 3 & 15, node = search->entry & -NODE_SIZE;
	uint64_t pivots = type == MAPLE_WITH_GAPS ? PIVOTS_WITH_GAPS : PIVOTS, child = 0;

#pragma nounroll
	for (; child < pivots; child++) {
		uint64_t last = word_at(node + (1 + child) * sizeof(uint64_t));

		/* A pivot of 0 means that the child reaches as far as the node does. */
		if (!last || last >= search->address)
			break;
		search->start = last + 1;
	}
	search->entry = word_at(node + (1 + pivots + child) * sizeof(uint64_t));
	return type != MAPLE_LEAF;
}
