/* Validates BTF before libbpf, or anything else, relies on it. */
#pragma once

#include "base/error.h"
#include "types/btf/fields.h"

enum btf_standard {
	/* Safe to walk and to print: references hold, nothing is endless, no name is a control
	 * code. */
	BTF_USABLE,
	/* The kernel's rules too. What a loader still has to fill in, in a BPF object, may be
	 * blank. */
	BTF_VALID,
};

struct btf_source {
	const void *bytes;
	size_t size;
	const struct btf
		*base;         /* usable, and outliving the result; NULL unless this is split BTF */
	unsigned pointer_size; /* 0 to take it from `long` */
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
