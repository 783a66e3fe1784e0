/* The functions that a kernel or a module lets BPF programs call. */
#pragma once

#include "base/map.h"
#include "elf/elf_file.h"

#define KFUNC_TAG_LIMIT 2

struct kfuncs {
	struct map flags; /* by name */
};

/* A file with no .BTF_ids section has none. */
MUST_USE struct error *kfuncs_read(struct elf_file *elf, struct kfuncs *kfuncs);

/* The declaration tags that a function should have. Returns how many. */
size_t kfunc_tags(const struct kfuncs *kfuncs, const char *function,
		  const char *tags[static KFUNC_TAG_LIMIT]);
void kfuncs_free(struct kfuncs *kfuncs);
