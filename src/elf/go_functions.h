/* Go's runtime needs a table of the program's functions, so stripping leaves that in. */
#pragma once

#include "elf/symbols.h"

typedef void go_function_fn(void *context, struct symbol function);

/* Hands over each function. A file from before Go 1.18, or from another compiler, has none. */
MUST_USE struct error *go_functions_read(struct elf_file *file, go_function_fn *visit,
					 void *context);
