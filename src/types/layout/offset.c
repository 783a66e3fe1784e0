/* Which member holds a byte. */
#include <inttypes.h>

#include "base/json.h"
#include "types/btf/spell.h"
#include "types/layout/layout.h"

struct offset_search {
	struct speller speller;
	uint64_t wanted;
	struct text path, *out;
	size_t found;
	const struct layout_style *style;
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

	if (search->style->as_json) {
		report_as_json(search, id, start, bits);
		return;
	}

	text_puts(out, text_string(&search->path));
	if (!bits && search->wanted > start)
		text_printf(out, search->style->hex ? " + %#" PRIx64 : " + %" PRIu64,
			    search->wanted - start);
	text_puts(out, ": ");
	spell_declaration(&search->speller, id, "", out);
	if (bits)
		text_printf(out, ", %" PRIu64 " bit%s", bits->bit_size,
			    bits->bit_size == 1 ? "" : "s");
	else
		text_printf(out, search->style->hex ? ", size %#" PRIx64 : ", size %" PRIu64,
			    btf_size(search->speller.btf, id));
	text_printf(out, search->style->hex ? " at %#" PRIx64 : " at %" PRIu64,
		    start + (bits ? bits->bit_offset / 8 : 0));
	if (bits)
		text_printf(out, ":%" PRIu64, bits->bit_offset % 8);
	text_putc(out, '\n');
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
	if (search->style->as_json) {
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

struct error *layout_print_offset(const struct btf *btf, uint32_t id, uint64_t offset,
				  const struct layout_style *style, struct text *out)
{
	const char *name = btf_name(btf, btf__type_by_id(btf, id));
	struct offset_search search = { { btf }, offset, .out = out, .style = style };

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
