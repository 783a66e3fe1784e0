/* What check.c and rules.c share. */
#pragma once

#include "base/vec.h"
#include "types/btf/check.h"

#define UNSIZED UINT64_MAX

/* What a search has found out about a type. */
struct type_metrics {
	uint64_t size;   /* or UNSIZED */
	uint32_t weight; /* how many types are spelt out in its definition */
	uint16_t size_depth, weight_depth;
	uint8_t size_state, weight_state;
};

struct btf_checker {
	const struct btf *base;
	uint32_t first_id, first_string;
	uint32_t *words; /* the records, in our byte order */
	size_t records_at;
	VEC(uint32_t) starts; /* of each record in `words` */
	const char *strings;
	uint32_t strings_size;
	unsigned pointer_size;
	struct type_metrics *metrics; /* by ID */
};

/* Each gives NULL for what is out of range. Type 0 is void. */
const struct btf_type *checked_type(const struct btf_checker *checker, uint32_t id);
const char *checked_string(const struct btf_checker *checker, uint32_t offset);

/* The type beneath typedefs and qualifiers. The chain must have been measured. */
const struct btf_type *checked_bare_type(const struct btf_checker *checker, uint32_t id);

/* The kernel's rules, for a type that is usable and has been measured with all that it names. */
MUST_USE struct error *check_rules(const struct btf_checker *checker, uint32_t id);
