#include "types/btf/shape.h"

enum {
	SCALAR_ALIGNMENT_LIMIT = 16,
	ALIGNMENT_LIMIT = 1 << 28,
};

struct member_slot slot_at(const struct btf *btf, const struct btf_type *composite, unsigned index)
{
	const struct btf_member *member = btf_members(composite) + index;
	const struct btf_type *bare = btf_bare_type(btf, member->type);
	uint64_t whole = btf_size(btf, member->type) * 8;
	struct member_slot slot = {
		.name = btf__name_by_offset(btf, member->name_off),
		.type = member->type,
		.bit_offset = btf_member_bit_offset(composite, index),
		.bit_size = btf_member_bitfield_size(composite, index),
	};

	if (!btf_kflag(composite) && btf_is_int(bare)) {
		slot.bit_offset += btf_int_offset(bare);
		if (btf_int_bits(bare) < whole || slot.bit_offset % 8)
			slot.bit_size = btf_int_bits(bare);
	}
	slot.is_bit_field = slot.bit_size && whole;
	slot.bit_size = slot.bit_size ?: whole;
	return slot;
}

struct enum_constant constant_at(const struct btf *btf, const struct btf_type *enumeration,
				 unsigned index)
{
	const char *name = btf__name_by_offset(btf, *btf_name_field(enumeration, index + 1));

	if (btf_is_enum64(enumeration))
		return (struct enum_constant){ name,
					       btf_enum64_value(btf_enum64(enumeration) + index) };

	unsigned spare = 64 - 8 * MIN(enumeration->size ?: 4, 4);
	uint64_t top = (uint64_t)btf_enum(enumeration)[index].val << spare;

	return (struct enum_constant){ name, btf_kflag(enumeration)
						     ? (uint64_t)((int64_t)top >> spare)
						     : top >> spare };
}

uint32_t btf_first_id(const struct btf *btf)
{
	const struct btf *base = btf__base_btf(btf);

	return base ? btf__type_cnt(base) : 1;
}

const char *btf_keyword(const struct btf_type *type)
{
	if (btf_is_any_enum(type))
		return "enum";
	return btf_is_union(type) || (btf_is_fwd(type) && btf_kflag(type)) ? "union" : "struct";
}

uint32_t btf_unqualified(const struct btf *btf, uint32_t id)
{
	while (btf_is_mod(btf__type_by_id(btf, id)))
		id = btf__type_by_id(btf, id)->type;
	return id;
}

uint32_t btf_bare(const struct btf *btf, uint32_t id)
{
	for (;;) {
		const struct btf_type *type = btf__type_by_id(btf, id);

		if (!btf_is_mod(type) && !btf_is_typedef(type))
			return id;
		id = type->type;
	}
}

static unsigned pointer_size(const struct btf *btf)
{
	return btf__pointer_size(btf) ?: sizeof(void *);
}

uint64_t btf_size(const struct btf *btf, uint32_t id)
{
	const struct btf_type *type = btf_bare_type(btf, id);

	if (btf_is_array(type))
		return MIN(btf_size(btf, btf_array(type)->type), UINT32_MAX) *
		       btf_array(type)->nelems;
	if (btf_is_ptr(type))
		return pointer_size(btf);
	return btf_is_func_proto(type) || btf_is_fwd(type) ? 0 : type->size;
}

/* The number after a tag's prefix, or 0. */
static uintptr_t number_in_tag(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) ? 0 : strtoul(text + strlen(prefix), NULL, 10);
}

static void read_tags(struct aligner *aligner)
{
	const struct btf *btf = aligner->btf;

	for (uint32_t id = 1, end = btf__type_cnt(btf); id < end; id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);

		if (!btf_is_decl_tag(type))
			continue;

		const uint32_t key[] = { type->type, btf_decl_tag(type)->component_idx };
		uintptr_t alignment = number_in_tag(btf_name(btf, type), ALIGNMENT_TAG);
		uintptr_t base_end = number_in_tag(btf_name(btf, type), INHERITED_TAG);

		if (alignment && alignment <= ALIGNMENT_LIMIT &&
		    alignment == next_power_of_two(alignment))
			*map_slot(&aligner->tags, key, sizeof(key)) = (void *)alignment;
		if (base_end)
			*map_slot(&aligner->base_ends, key, sizeof(key)) = (void *)base_end;
	}
	aligner->has_read_tags = true;
}

static uint32_t tagged_number(struct aligner *aligner, const struct map *numbers, uint32_t id,
			      int component)
{
	const uint32_t key[] = { id, component };

	if (!aligner->has_read_tags)
		read_tags(aligner);
	return (uintptr_t)map_get(numbers, key, sizeof(key));
}

uint32_t tagged_alignment(struct aligner *aligner, uint32_t id, int component)
{
	return tagged_number(aligner, &aligner->tags, id, component);
}

uint32_t tagged_base_end(struct aligner *aligner, uint32_t id, unsigned index)
{
	return tagged_number(aligner, &aligner->base_ends, id, (int)index);
}

/* With 4-byte pointers this is i386's rule. Other ABIs' extra padding counts as forced. */
static uint32_t scalar_alignment(const struct btf *btf, uint64_t size)
{
	uint64_t lowest_bit = size & -size ?: 1;

	return MIN(lowest_bit, pointer_size(btf) == 4 && size < 16 ? 4 : SCALAR_ALIGNMENT_LIMIT);
}

uint32_t alignment_of(struct aligner *aligner, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(aligner->btf, id);

	if (btf_is_typedef(type) && tagged_alignment(aligner, id, -1))
		return tagged_alignment(aligner, id, -1);
	if (btf_is_typedef(type) || btf_is_mod(type))
		return alignment_of(aligner, type->type);
	if (btf_is_array(type))
		return alignment_of(aligner, btf_array(type)->type);
	if (btf_is_composite(type))
		return packing_of(aligner, id).alignment;
	return scalar_alignment(aligner->btf, btf_size(aligner->btf, id));
}

uint64_t next_offset(struct aligner *aligner, const struct member_slot *slot, uint64_t end,
		     bool packed, uint32_t forced)
{
	uint64_t unit = packed ? 8 : alignment_of(aligner, slot->type) * UINT64_C(8);

	end = align_up(end, forced ? forced * UINT64_C(8) : 1);
	if (slot->is_bit_field &&
	    (packed || end % unit + slot->bit_size <= btf_size(aligner->btf, slot->type) * 8))
		return end;
	return align_up(end, unit);
}

/* The least alignment that pads `end` to `target` and divides the struct's size, or 0. */
static uint32_t explain_hole(const struct aligner *aligner, uint64_t end, uint64_t target,
			     uint32_t size)
{
	uint64_t alignment = next_power_of_two((target - end) / 8 + 1);

	if (!aligner->least_guess || alignment < aligner->least_guess ||
	    alignment > ALIGNMENT_LIMIT)
		return 0;
	return target % (alignment * 8) || size % alignment ? 0 : alignment;
}

static uint64_t end_of(const struct member_slot *slot)
{
	return slot->bit_offset + slot->bit_size;
}

uint32_t forced_alignment(struct aligner *aligner, uint32_t id, unsigned index, bool packed)
{
	const struct btf_type *type = btf__type_by_id(aligner->btf, id);
	struct member_slot slot = slot_at(aligner->btf, type, index);
	uint32_t tagged = tagged_alignment(aligner, id, index);
	uint32_t natural = packed ? 1 : alignment_of(aligner, slot.type);

	/* C cannot give an anonymous member less alignment than its type has. */
	if (packed && !*slot.name)
		return 0;
	if (tagged) {
		bool holds = !(slot.bit_offset % (tagged * UINT64_C(8))) && !(type->size % tagged);

		return holds && tagged > natural ? tagged : 0;
	}
	/* A hole after a base class's member is that base's padding. */
	if (!index || slot.is_bit_field || tagged_base_end(aligner, id, index - 1))
		return 0;

	struct member_slot before = slot_at(aligner->btf, type, index - 1);

	if (next_offset(aligner, &slot, end_of(&before), packed, 0) >= slot.bit_offset)
		return 0;
	return explain_hole(aligner, end_of(&before), slot.bit_offset, type->size);
}

static bool needs_packing(struct aligner *aligner, const struct btf_type *type)
{
	for (unsigned i = 0; i < btf_vlen(type); i++) {
		struct member_slot slot = slot_at(aligner->btf, type, i);

		if (type->size % alignment_of(aligner, slot.type) ||
		    next_offset(aligner, &slot, slot.bit_offset, false, 0) != slot.bit_offset)
			return true;
	}
	return false;
}

static struct packing find_packing(struct aligner *aligner, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(aligner->btf, id);
	struct packing packing = { 1, .packed = needs_packing(aligner, type) };
	uint32_t wanted = tagged_alignment(aligner, id, -1);
	uint64_t end = 0;

	for (unsigned i = 0; i < btf_vlen(type); i++) {
		struct member_slot slot = slot_at(aligner->btf, type, i);
		uint32_t alignment = forced_alignment(aligner, id, i, packing.packed)
					     ?: packing.packed ? 1
							       : alignment_of(aligner, slot.type);

		packing.alignment = MAX(packing.alignment, alignment);
		end = MAX(end, end_of(&slot));
	}
	if (!wanted && end && end < type->size * UINT64_C(8))
		wanted = explain_hole(aligner, end, type->size * UINT64_C(8), type->size);
	if (wanted > packing.alignment && !(type->size % wanted))
		packing.alignment = packing.forced = wanted;
	return packing;
}

struct packing packing_of(struct aligner *aligner, uint32_t id)
{
	struct packing *kept = map_get(&aligner->packings, &id, sizeof(id));

	if (!kept) {
		struct packing found = find_packing(aligner, id);

		kept = arena_copy(&aligner->arena, &found, sizeof(found));
		*map_slot(&aligner->packings, &id, sizeof(id)) = kept;
	}
	return *kept;
}

void aligner_free(struct aligner *aligner)
{
	map_free(&aligner->tags);
	map_free(&aligner->base_ends);
	map_free(&aligner->packings);
	arena_free(&aligner->arena);
}
