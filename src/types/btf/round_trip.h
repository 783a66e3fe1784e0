#pragma once

#include <stdio.h>

#include "base/error.h"
#include "types/btf/fields.h"

/*
 * Compiles the header of valid BTF, converts the compiler's DWARF, and prints how that differs
 * from the original. `compiler` is a shell command.
 */
MUST_USE struct error *btf_round_trip(const struct btf *btf, const char *name, const char *header,
				      const char *compiler, bool as_json, FILE *out,
				      size_t *differences);
