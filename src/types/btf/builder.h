/*
 * Collects BTF records in any order, so that a type can have its ID before its contents are known.
 * A record may be followed by notes, each a component and a string: they become declaration tags.
 */
#pragma once

#include "types/pool.h"

struct built_type {
	uint32_t offset; /* of its record in `records` */
	bool sized;
};

/* Starts as zeros. The first ID to be reserved is that of void. */
struct btf_builder {
	VEC(struct built_type) types; /* by ID */
	struct text records;
	struct pool strings;
	struct pool shared; /* records that are made only once, with their notes */
	VEC(uint32_t) shared_ids;
};

/* Returns its offset. */
uint32_t btf_builder_string(struct btf_builder *builder, const char *string);

/* These return the type's ID. A size is in bytes, and includes the notes. */
uint32_t btf_builder_reserve(struct btf_builder *builder, bool sized);
uint32_t btf_builder_fill(struct btf_builder *builder, uint32_t id, const void *record);
uint32_t btf_builder_fill_noted(struct btf_builder *builder, uint32_t id, const uint32_t *words,
				size_t size);

/* These add a type only if it is new. */
uint32_t btf_builder_share(struct btf_builder *builder, const uint32_t *words, size_t size);
uint32_t btf_builder_share_integer(struct btf_builder *builder, const char *name, unsigned size,
				   unsigned encoding);

void btf_builder_add_tag(struct btf_builder *builder, uint32_t id, int32_t component,
			 uint32_t text);

/* Appends the header, the types and the strings, in this machine's byte order. */
void btf_builder_assemble(const struct btf_builder *builder, struct text *raw);
void btf_builder_free(struct btf_builder *builder);

static inline bool btf_builder_is_sized(const struct btf_builder *builder, uint32_t id)
{
	return builder->types.items[id].sized;
}
