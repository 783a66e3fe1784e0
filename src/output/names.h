/* Text for the values of stack(), sym(), branches() and their kin. */
#pragma once

#include "record/agg_table.h"
#include "symbolize/frame_mapping.h"

/* A zeroed one with a symboliser is ready. */
struct names {
	struct symbolizer *symbolizer;
	struct text description;
	struct map stand_ins; /* from a form and a name to the first word that printed so */
	struct kernel_mappings kernel;
};

void names_free(struct names *names);

/* A value of a TYPE_TRACE. A stack has a line for each frame. Valid until the next call. */
const char *names_describe(struct names *names, const struct type *type, const void *bytes);

/* Merges the rows whose keys print alike, such as sym() of two addresses in one function. */
void names_merge_rows(struct names *names, struct agg_table *table);

static inline bool type_is_stack(const struct type *type)
{
	return type->kind == TYPE_TRACE &&
	       (type->form == TRACE_STACK || type->form == TRACE_USER_STACK ||
		type->form == TRACE_BRANCHES);
}
