/* Names for the addresses in stacks and symbols. Nothing is opened until a name is wanted. */
#pragma once

#include "base/text.h"
#include "record/agg_table.h"

struct names;

struct names *names_create(void);
void names_destroy(struct names *names);
DEFINE_CLEANUP(struct names *, names_destroy)

/* A value of a TYPE_TRACE. A stack has a line for each frame. Valid until the next call. */
const char *names_describe(struct names *names, const struct type *type, const void *bytes);

/* Appends "module`function+0x1c", or the bare address. */
void names_kernel_address(struct names *names, uint64_t address, struct text *out);

/* Merges the rows whose keys print alike, such as sym() of two addresses in one function. */
void names_merge_rows(struct names *names, struct agg_table *table);

static inline bool type_is_stack(const struct type *type)
{
	return type->kind == TYPE_TRACE &&
	       (type->form == TRACE_STACK || type->form == TRACE_USER_STACK ||
		type->form == TRACE_BRANCHES);
}
