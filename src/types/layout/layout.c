#include "types/layout/layout.h"

#include <inttypes.h>

#include "base/json.h"
#include "types/btf/spell.h"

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

bool layout_reorder(struct aligner *aligner, struct layout *layout)
{
	struct packing packing = packing_of(aligner, layout->id);
	size_t count = layout->members.count;
	uint64_t end = 0;

	if (!count || packing.packed || !btf_is_struct(btf__type_by_id(aligner->btf, layout->id)))
		return false;

	AUTO_FREE struct placed_member *order = xcalloc(count, sizeof(*order));
	/* A flexible array must stay last. */
	size_t movable = count - !vec_last(&layout->members).slot.bit_size;

	memcpy(order, layout->members.items, count * sizeof(*order));
	for (size_t i = 0; i < count; i++) {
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

struct offset_search {
	struct speller speller;
	uint64_t wanted;
	struct text path, *out;
	size_t found;
	bool as_json;
};

enum {
	FOUND_LIMIT = 1000
};

/* An `id` of 0 stands for padding. */
static void report_as_json(struct offset_search *search, uint32_t id, uint64_t start,
			   const struct member_slot *bits)
{
	CLEANUP(text_free) struct text type = { 0 };
	struct json json = { search->out };

	json_open_line(&json, id ? "member" : "padding");
	json_string(&json, "path", text_string(&search->path));
	if (id) {
		spell_declaration(&search->speller, id, "", &type);
		json_string(&json, "declaration", text_string(&type));
		json_unsigned(&json, bits ? "bit_offset" : "offset",
			      bits ? start * 8 + bits->bit_offset : start);
		json_unsigned(&json, bits ? "bits" : "size",
			      bits ? bits->bit_size : btf_size(search->speller.btf, id));
	}
	json_close(&json);
	search->found++;
}

static void report(struct offset_search *search, uint32_t id, uint64_t start,
		   const struct member_slot *bits)
{
	struct text *out = search->out;

	if (search->as_json) {
		report_as_json(search, id, start, bits);
		return;
	}

	text_puts(out, text_string(&search->path));
	if (!bits && search->wanted > start)
		text_printf(out, " + %" PRIu64, search->wanted - start);
	text_puts(out, ": ");
	spell_declaration(&search->speller, id, "", out);
	if (bits)
		text_printf(out, ", %" PRIu64 " bit%s at %" PRIu64 ":%" PRIu64 "\n", bits->bit_size,
			    bits->bit_size == 1 ? "" : "s", start + bits->bit_offset / 8,
			    bits->bit_offset % 8);
	else
		text_printf(out, ", size %" PRIu64 " at %" PRIu64 "\n",
			    btf_size(search->speller.btf, id), start);
	search->found++;
}

static void descend(struct offset_search *search, uint32_t id, uint64_t start);

static bool is_flexible(const struct btf *btf, const struct btf_type *composite, unsigned index)
{
	const struct btf_type *type = btf_bare_type(btf, btf_members(composite)[index].type);

	return index + 1 == btf_vlen(composite) && btf_is_array(type) && !btf_array(type)->nelems;
}

static void descend_members(struct offset_search *search, const struct btf_type *type,
			    uint64_t start)
{
	const struct btf *btf = search->speller.btf;
	uint64_t bit = (search->wanted - start) * 8;
	size_t length = search->path.length, before = search->found;
	const char *last = NULL;

	for (unsigned i = 0; i < btf_vlen(type) && search->found < FOUND_LIMIT; i++) {
		struct member_slot slot = slot_at(btf, type, i);

		if (slot.bit_offset >= bit + 8)
			break;
		last = *slot.name ? slot.name : "an anonymous member";
		if (bit >= slot.bit_offset + slot.bit_size && !is_flexible(btf, type, i))
			continue;
		text_printf(&search->path, "%s%s", *slot.name ? "." : "", slot.name);
		if (slot.is_bit_field)
			report(search, slot.type, start, &slot);
		else
			descend(search, slot.type, start + slot.bit_offset / 8);
		search->path.length = length;
	}
	if (search->found > before || bit >= type->size * UINT64_C(8))
		return;
	if (search->as_json) {
		report_as_json(search, 0, start, NULL);
		return;
	}
	text_printf(search->out, "%s: padding%s%s\n", text_string(&search->path),
		    last ? " after " : "", last ?: "");
	search->found++;
}

static void descend(struct offset_search *search, uint32_t id, uint64_t start)
{
	const struct btf *btf = search->speller.btf;
	const struct btf_type *type = btf_bare_type(btf, id);
	uint64_t stride = btf_is_array(type) ? btf_size(btf, btf_array(type)->type) : 0;

	if (btf_is_composite(type)) {
		descend_members(search, type, start);
	} else if (stride) {
		uint64_t index = (search->wanted - start) / stride;

		text_printf(&search->path, "[%" PRIu64 "]", index);
		descend(search, btf_array(type)->type, start + index * stride);
	} else {
		report(search, id, start, NULL);
	}
}

struct error *layout_print_offset(const struct btf *btf, uint32_t id, uint64_t offset, bool as_json,
				  struct text *out)
{
	const char *name = btf_name(btf, btf__type_by_id(btf, id));
	struct offset_search search = { { btf }, offset, .out = out, .as_json = as_json };

	text_puts(&search.path, name);
	if (offset < btf_size(btf, id) ||
	    (offset <= UINT32_MAX && btf_is_composite(btf_bare_type(btf, id))))
		descend(&search, id, 0);
	text_free(&search.path);
	if (!search.found)
		return error_new("%s has %" PRIu64 " bytes, so none at offset %" PRIu64, name,
				 btf_size(btf, id), offset);
	return NULL;
}
