/* Lists that run over all structs and unions. Each prints to standard output. */
#pragma once

#include "types/layout/layout.h"
#include "types/layout/query.h"

struct type_source {
	const char *module; /* NULL for a file or the kernel itself */
	const struct btf *btf;
};

typedef VEC(struct type_source) type_source_list;

/* `patterns` are globs for the names of those to list. It ends with NULL, and may be empty. */
void layout_list_sizes(const type_source_list *sources, char **patterns, bool by_waste,
		       const struct layout_style *style);

/* The members that are, or that point to, the wanted type or an array of it. Returns how many. */
size_t layout_list_uses(const type_source_list *sources, char **patterns,
			const struct type_query *wanted, bool by_pointer,
			const struct layout_style *style);
