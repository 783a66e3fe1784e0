/*
 * Split BTF names its base's types by ID, so it fits only one build of the kernel. With a distilled
 * base, a module carries the names and sizes of the types that it uses instead, and from Linux 6.11
 * the kernel finds them as it loads the module.
 */
#pragma once

#include "base/error.h"
#include "types/btf/fields.h"

#define DISTILLED_BASE_SECTION ".BTF.base"

/* *split is the same as `btf`, but on *base. Free it first. */
MUST_USE struct error *btf_distill(const struct btf *btf, struct btf **base, struct btf **split);
