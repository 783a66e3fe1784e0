/*
 * Writes the D that copies the memory behind system calls' arguments. Each copy has a clause to
 * itself, so a bad pointer costs only that argument. Calls that need the same copy share the
 * clause.
 *
 * The script that comes before sets this->is_traced at each entry and return, and this->is_wide. A
 * piece is sent as __record(thread, argument, size, whole_size, bytes), and the end of a list as
 * the same without `bytes`.
 */
#pragma once

#include "base/map.h"
#include "syscall/signature.h"

/* A zeroed one with a limit is ready. */
struct capture_plan {
	uint64_t buffer_limit; /* how many bytes to copy of what is read or written */
	struct map clauses;    /* from what is copied to the calls that need it */
	struct map sizes;      /* the set of those for which a struct has been declared */
	struct arena arena;
};

enum {
	LONGEST_CAPTURED_STRING = 4096
};

void capture_plan_add(struct capture_plan *plan, const char *call);

/* Frees the plan. */
void capture_plan_write(struct capture_plan *plan, struct text *script);
