#include "types/layout/layout.h"

enum {
	NATURAL_ALIGNMENT_LIMIT = 16 /* no scalar needs more */
};

static uint64_t end_of(const struct placed_member *member)
{
	return member->slot.bit_offset + member->slot.bit_size;
}

/* A packed bit-field may stick out of every aligned unit. Then its unit starts where it does. */
static void find_unit(const struct btf *btf, struct placed_member *member)
{
	member->size = btf_size(btf, member->slot.type);
	member->offset = member->slot.bit_offset / 8;
	if (!member->slot.is_bit_field)
		return;

	uint64_t aligned = member->offset - member->offset % member->size;

	if (end_of(member) <= (aligned + member->size) * 8)
		member->offset = aligned;
}

/* Splits the gap from `end` up to the next member, or to the end of the whole. */
static void find_hole(struct placed_member *member, uint64_t end, const struct placed_member *next,
		      uint64_t size)
{
	uint64_t until = next ? next->slot.bit_offset : size * 8;
	uint64_t from = member->slot.is_bit_field ? (member->offset + member->size) * 8 : end;
	uint64_t to = next && next->slot.is_bit_field ? next->offset * 8 : until;

	from = MAX(from, end);
	member->hole_bytes = to > from ? (to - from) / 8 : 0;
	member->hole_bits = until > end ? until - end - member->hole_bytes * 8 : 0;
}

static void count_gaps(struct layout *layout)
{
	uint64_t end = 0;

	vec_for_each(member, &layout->members) {
		struct placed_member *next =
			member == &vec_last(&layout->members) ? NULL : member + 1;

		end = MAX(end, end_of(member));
		find_hole(member, end, next, layout->size);
		if (!next) {
			layout->padding_bytes = member->hole_bytes;
			layout->padding_bits = member->hole_bits;
			member->hole_bytes = member->hole_bits = 0;
		}
		layout->holes += member->hole_bytes > 0;
		layout->hole_bytes += member->hole_bytes;
		layout->bit_holes += member->hole_bits > 0;
		layout->hole_bits += member->hole_bits;
	}
}

void layout_count(const struct btf *btf, struct layout *layout)
{
	*layout = (struct layout){ layout->id, layout->size, layout->members };
	vec_for_each(member, &layout->members) {
		find_unit(btf, member);
		if (member->slot.is_bit_field)
			layout->member_bits += member->slot.bit_size;
		else
			layout->member_bytes += member->size;
	}
	if (btf_is_struct(btf__type_by_id(btf, layout->id)))
		count_gaps(layout);
}

void layout_make(struct aligner *aligner, uint32_t id, struct layout *layout)
{
	const struct btf_type *type = btf__type_by_id(aligner->btf, id);
	bool packed = packing_of(aligner, id).packed;

	*layout = (struct layout){ id, type->size };
	for (unsigned i = 0; i < btf_vlen(type); i++)
		vec_push(&layout->members, { slot_at(aligner->btf, type, i),
					     forced_alignment(aligner, id, i, packed) });
	layout_count(aligner->btf, layout);
}

bool layout_hole_is_forced(struct aligner *aligner, const struct placed_member *member)
{
	if (!member->hole_bytes || member[1].slot.is_bit_field)
		return false;

	const struct placed_member *next = member + 1;
	uint64_t end = end_of(member), start = next->slot.bit_offset;
	uint64_t least = next_power_of_two(member->hole_bytes + 1);

	if (alignment_of(aligner, next->slot.type) > NATURAL_ALIGNMENT_LIMIT)
		return align_up(end, NATURAL_ALIGNMENT_LIMIT * UINT64_C(8)) < start;
	if (next_offset(aligner, &next->slot, end, false, 0) >= start)
		return false;

	/* Plain BTF has no alignments. A smaller hole than this is more often an unnamed bit-field.
	 */
	return next->forced || (least >= NATURAL_ALIGNMENT_LIMIT && !(start / 8 % least));
}

static uint64_t used_bits(const struct btf *btf, const struct btf_type *type)
{
	uint64_t used = 0;

	for (unsigned i = 0; i < btf_vlen(type); i++) {
		struct member_slot slot = slot_at(btf, type, i);
		const struct btf_type *inner = btf_bare_type(btf, slot.type);
		uint64_t bits = !*slot.name && btf_is_composite(inner) ? used_bits(btf, inner)
								       : slot.bit_size;

		used = btf_is_union(type) ? MAX(used, bits) : used + bits;
	}
	return used;
}

uint64_t layout_waste(const struct btf *btf, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(btf, id);
	uint64_t used = align_up(used_bits(btf, type), 8) / 8;

	return type->size > used ? type->size - used : 0;
}

/* Where a member would start if it came next, and its alignment. */
struct member_fit {
	uint64_t offset, alignment;
};

static struct member_fit fit_of(struct aligner *aligner, const struct placed_member *member,
				uint64_t end)
{
	uint32_t alignment = member->forced ?: alignment_of(aligner, member->slot.type);

	return (struct member_fit){ next_offset(aligner, &member->slot, end, false, member->forced),
				    member->slot.is_bit_field ? 0 : alignment };
}

/* The member that leaves the least gap and, among those, is hardest to place later. */
static size_t best_next(struct aligner *aligner, const struct placed_member *members, size_t count,
			uint64_t end)
{
	struct member_fit best = fit_of(aligner, members, end);
	size_t chosen = 0;

	for (size_t i = 1; i < count; i++) {
		struct member_fit fit = fit_of(aligner, &members[i], end);

		if (fit.offset < best.offset ||
		    (fit.offset == best.offset && fit.alignment > best.alignment)) {
			best = fit;
			chosen = i;
		}
	}
	return chosen;
}

/* How many members a class's bases fix in place. *end is the bit at which its own may start. */
static size_t count_inherited(struct aligner *aligner, const struct layout *layout, uint64_t *end)
{
	const struct placed_member *members = layout->members.items;
	size_t count = layout->members.count;

	while (count && !tagged_base_end(aligner, layout->id, count - 1))
		count--;
	*end = count ? tagged_base_end(aligner, layout->id, count - 1) * UINT64_C(8) : 0;

	/* Only some bases lend their padding. One that does so now will do so in any order. */
	if (count && count < layout->members.count && members[count].slot.bit_offset < *end)
		*end = align_up(end_of(&members[count - 1]), 8);
	return count;
}

bool layout_reorder(struct aligner *aligner, struct layout *layout)
{
	struct packing packing = packing_of(aligner, layout->id);
	size_t count = layout->members.count;
	uint64_t end;
	size_t fixed = count_inherited(aligner, layout, &end);

	if (count == fixed || packing.packed ||
	    !btf_is_struct(btf__type_by_id(aligner->btf, layout->id)))
		return false;

	AUTO_FREE struct placed_member *order = xcalloc(count, sizeof(*order));
	/* A flexible array must stay last. */
	size_t movable = count - !vec_last(&layout->members).slot.bit_size;

	memcpy(order, layout->members.items, count * sizeof(*order));
	for (size_t i = fixed; i < count; i++) {
		size_t ahead = i < movable ? best_next(aligner, order + i, movable - i, end) : 0;
		struct placed_member chosen = order[i + ahead];

		memmove(order + i + 1, order + i, ahead * sizeof(*order));
		chosen.slot.bit_offset = fit_of(aligner, &chosen, end).offset;
		order[i] = chosen;
		end = end_of(&chosen);
	}

	uint64_t size = align_up(end, packing.alignment * UINT64_C(8)) / 8;

	if (size >= layout->size)
		return false;
	memcpy(layout->members.items, order, count * sizeof(*order));
	layout->size = size;
	layout_count(aligner->btf, layout);
	return true;
}
