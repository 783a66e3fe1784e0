/* The functions that an IFUNC, such as glibc's strlen, may resolve to. */
#pragma once

#include "flow/code_module.h"

/* The list grows in the module's arena. Fails if there is none. */
MUST_USE struct error *ifunc_targets(struct elf_file *file, const struct code_function *resolver,
				     function_list *targets);
