/* The second half of code_decode(). */
#pragma once

#include "flow/code.h"

/* Fills in the points' links, exits and stack offsets. `is_whole` says that every byte decoded. */
void code_link(struct arena *arena, struct code *code, const struct code_surroundings *surroundings,
	       bool is_whole);
