/* Sizes, members and alignments, in BTF that is usable. */
#pragma once

#include "base/map.h"
#include "types/btf/fields.h"

/* The same for both of BTF's ways to describe a bit-field. */
struct member_slot {
	const char *name;
	uint32_t type;
	uint64_t bit_offset;
	uint64_t bit_size; /* of any member */
	bool is_bit_field;
};

struct member_slot slot_at(const struct btf *btf, const struct btf_type *composite, unsigned index);

struct enum_constant {
	const char *name;
	uint64_t value; /* extended by the enum's sign */
};

struct enum_constant constant_at(const struct btf *btf, const struct btf_type *enumeration,
				 unsigned index);

static inline const char *btf_name(const struct btf *btf, const struct btf_type *type)
{
	return btf__name_by_offset(btf, type->name_off);
}

static inline bool btf_is_tagged(const struct btf_type *type)
{
	return btf_is_composite(type) || btf_is_any_enum(type) || btf_is_fwd(type);
}

/* The first ID that is not the base's. */
uint32_t btf_first_id(const struct btf *btf);

/* "struct", "union" or "enum". */
const char *btf_keyword(const struct btf_type *type);

/* Beneath qualifiers and type tags; and beneath typedefs too. */
uint32_t btf_unqualified(const struct btf *btf, uint32_t id);
uint32_t btf_bare(const struct btf *btf, uint32_t id);

static inline const struct btf_type *btf_bare_type(const struct btf *btf, uint32_t id)
{
	return btf__type_by_id(btf, btf_bare(btf, id));
}

/* 0 for a type without a size. */
uint64_t btf_size(const struct btf *btf, uint32_t id);

/* The packing and alignment attributes that reproduce a struct's layout. */
struct packing {
	uint32_t alignment;
	uint32_t forced; /* the alignment that the whole must be given, or 0 */
	bool packed;
};

/* Works out alignments, which BTF does not record. Set the first two members and zero the rest. */
struct aligner {
	const struct btf *btf;
	uint32_t least_guess; /* the least alignment that a hole may be put down to; 0 for none */
	struct map tags, base_ends, packings;
	struct arena arena;
	bool has_read_tags;
};

uint32_t alignment_of(struct aligner *aligner, uint32_t id);
struct packing packing_of(struct aligner *aligner, uint32_t id);

/* What an ALIGNMENT_TAG says of a member or, with -1, of the whole; or 0. */
uint32_t tagged_alignment(struct aligner *aligner, uint32_t id, int component);

/* What an INHERITED_TAG says of a member, or 0. */
uint32_t tagged_base_end(struct aligner *aligner, uint32_t id, unsigned index);

/* The alignment that a member must be given beyond what it has anyway, or 0. */
uint32_t forced_alignment(struct aligner *aligner, uint32_t id, unsigned index, bool packed);

/* The bit at which C puts a member, when the one before it ends at `end`. */
uint64_t next_offset(struct aligner *aligner, const struct member_slot *slot, uint64_t end,
		     bool packed, uint32_t forced);
void aligner_free(struct aligner *aligner);
