/*
 * A compiler moves a function's rare paths to a .cold part, and `strip` removes that part's symbol.
 * A jump there would then look like a tail call. The call-frame information still bounds the part,
 * and tells it from a function.
 */
#pragma once

#include "flow/code_module.h"

/* Given the function's CFG without it. False if there is none; the part has no name. */
bool find_stripped_cold_part(const struct code_function *function, struct symbol *part);
