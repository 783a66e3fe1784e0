/* Validates BTF before libbpf, or anything else, relies on it. */
#pragma once

#include "base/error.h"
#include "types/btf/fields.h"

enum btf_standard {
	/* Safe to walk and print: valid references, no cycles, no control codes in names. */
	BTF_USABLE,
	/* The kernel's rules too, except for what a loader fills in, in a BPF object. */
	BTF_VALID,
};

struct btf_source {
	const void *bytes;
	size_t size;
	const struct btf *base; /* of split BTF, else NULL; usable, and outlives the result */
	unsigned pointer_size;  /* 0 to take it from `long` */
};

/* An error names the first malformed type and its offset, or is ENOLINK for want of a base. */
MUST_USE struct error *btf_validate(const struct btf_source *source, enum btf_standard standard);

/* Validates, and gives a copy. */
MUST_USE struct error *btf_parse(const struct btf_source *source, enum btf_standard standard,
				 struct btf **btf);

/* For BTF that is already parsed. */
MUST_USE struct error *btf_revalidate(const struct btf *btf, enum btf_standard standard);

DEFINE_CLEANUP(struct btf *, btf__free)
#define AUTO_BTF CLEANUP(btf__free_at)
