/* The D type of a C variable. */
#pragma once

#include "flow/scope.h"
#include "types/type.h"

/* It is void if the variable has none. */
MUST_USE struct error *local_d_type(struct type_store *store, struct code_module *module,
				    const struct local_variable *local, const struct type **type);
