/* The types of the kernel's variables, of which BTF describes few. */
#pragma once

#include "elf/kallsyms.h"
#include "probe/probe.h"

/* From the DWARF of the kernel or module, if that is installed or named. Else NULL. */
const struct type *kernel_variable_type(struct catalog *catalog,
					const struct kernel_symbol *symbol);
