/* Assembly text for arm64 and s390x. Nothing but text depends on Capstone. */
#pragma once

#include "base/text.h"

/*
 * Appends one instruction of exactly `size` bytes. `target`, if given, replaces its last operand.
 * What Capstone does not know is shown as bytes, as is everything if it is not installed.
 */
void capstone_print(unsigned machine, const uint8_t *bytes, size_t size, uint64_t address,
		    const char *target, struct text *text);
