/* The D type of a C variable. */
#pragma once

#include "flow/scope.h"
#include "probe/probe.h"

/* 0 for a structure or an array. */
unsigned local_scalar_size(const struct local_variable *local);

/* For a structure or an array, it gives a pointer to it. */
MUST_USE struct error *local_d_type(struct catalog *catalog, struct code_module *module,
				    const struct local_variable *local, const struct type **type);
