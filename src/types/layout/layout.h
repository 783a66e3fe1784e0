/* Where the members of a struct lie, and what is lost between them. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "types/btf/shape.h"

struct placed_member {
	struct member_slot slot;
	uint32_t forced; /* an alignment that it was given, or 0 */

	/* The bytes that hold it: for a bit-field, a unit of its type. */
	uint64_t offset, size;

	/* After it. What is left of a bit-field's unit counts as bits. */
	uint64_t hole_bits, hole_bytes;
};

struct layout {
	uint32_t id;
	uint64_t size;
	VEC(struct placed_member) members;
	uint64_t member_bytes, member_bits;
	uint64_t holes, hole_bytes, bit_holes, hole_bits;
	uint64_t padding_bytes, padding_bits;
};

/* `id` is a struct or union. */
void layout_make(struct aligner *aligner, uint32_t id, struct layout *layout);

/* Counts again, after members have moved. */
void layout_count(const struct btf *btf, struct layout *layout);

/* Whether the hole after a member is there because the next was given an alignment. */
bool layout_hole_is_forced(struct aligner *aligner, const struct placed_member *member);

/* In whole bytes, with that of anonymous members. */
uint64_t layout_waste(const struct btf *btf, uint32_t id);

/* Moves a struct's own members. False, with nothing changed, if it finds no better order. */
bool layout_reorder(struct aligner *aligner, struct layout *layout);

static inline void layout_free(struct layout *layout)
{
	vec_free(&layout->members);
}

struct layout_style {
	unsigned cache_line;
	bool expand;  /* named members too */
	bool reorder; /* show a better order, if there is one */
	bool hex;     /* offsets and sizes */
	bool as_json;
};

/* Writes a struct, union, enum or typedef as pahole does, or a function's prototype. */
void layout_print(const struct btf *btf, uint32_t id, const struct layout_style *style,
		  struct text *out);

/* The same as one line of JSON. `module` may be NULL. */
void layout_print_json(const struct btf *btf, uint32_t id, const char *module,
		       const struct layout_style *style, struct text *out);

/* Writes a line for each innermost member that holds a byte of the type. */
MUST_USE struct error *layout_print_offset(const struct btf *btf, uint32_t id, uint64_t offset,
					   const struct layout_style *style, struct text *out);
