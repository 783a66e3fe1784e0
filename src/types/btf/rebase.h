#pragma once

#include "base/error.h"
#include "types/btf/fields.h"

/* Makes split BTF of those types in `btf` that `base` lacks. `base` must outlive it. */
MUST_USE struct error *btf_rebase(const struct btf *btf, struct btf *base, struct btf **split);
