/* The D type of a C variable. */
#pragma once

#include "flow/scope.h"
#include "types/type.h"

/* The DIE is a type in the module's debug file. */
MUST_USE struct error *die_d_type(struct type_store *store, struct code_module *module,
				  Dwarf_Die *type_die, const struct type **type);

/* It is void if the variable has none. */
MUST_USE struct error *local_d_type(struct type_store *store, struct code_module *module,
				    const struct local_variable *local, const struct type **type);
