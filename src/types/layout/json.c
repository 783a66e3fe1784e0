/* A type's layout, as one line of JSON. */
#include "base/json.h"
#include "types/btf/spell.h"
#include "types/layout/layout.h"

enum {
	EXPANSION_LIMIT = 16 << 20 /* a small file can nest its types into any size */
};

struct describer {
	struct json json;
	struct aligner aligner;
	const struct layout_style *style;
};

static void put_members(struct describer *describer, uint32_t id, uint64_t base, bool reorder);

static void put_member(struct describer *describer, const struct placed_member *member,
		       uint64_t base)
{
	const struct btf *btf = describer->aligner.btf;
	const struct member_slot *slot = &member->slot;
	const struct btf_type *bare = btf_bare_type(btf, slot->type);
	struct json *json = &describer->json;
	CLEANUP(text_free) struct text type = { 0 };

	spell_declaration(&(struct speller){ btf }, slot->type, "", &type);
	json_open_object(json, NULL);
	json_string(json, "name", slot->name);
	json_string(json, "type", text_string(&type));
	json_unsigned(json, "offset", base + member->offset);
	json_unsigned(json, "size", member->size);
	if (slot->is_bit_field) {
		json_unsigned(json, "bit_offset", base * 8 + slot->bit_offset);
		json_unsigned(json, "bits", slot->bit_size);
	}
	json_unsigned(json, "hole", member->hole_bytes);
	if (layout_hole_is_forced(&describer->aligner, member))
		json_bool(json, "hole_is_forced", true);
	if (btf_is_composite(bare) && json->out->length < EXPANSION_LIMIT &&
	    (describer->style->expand || !*slot->name ||
	     !btf__type_by_id(btf, slot->type)->name_off))
		put_members(describer, btf_bare(btf, slot->type), base + member->offset, false);
	json_close(json);
}

static void put_members(struct describer *describer, uint32_t id, uint64_t base, bool reorder)
{
	CLEANUP(layout_free) struct layout layout = { 0 };

	layout_make(&describer->aligner, id, &layout);
	if (reorder) {
		layout_reorder(&describer->aligner, &layout);
		json_unsigned(&describer->json, "reordered_size", layout.size);
	}
	json_unsigned(&describer->json, "padding", layout.padding_bytes);
	json_open_array(&describer->json, "members");
	vec_for_each(member, &layout.members)
		put_member(describer, member, base);
	json_close(&describer->json);
}

static void put_constants(struct json *json, const struct btf *btf, const struct btf_type *type)
{
	json_open_object(json, "constants");
	for (unsigned i = 0; i < btf_vlen(type); i++) {
		struct enum_constant constant = constant_at(btf, type, i);

		if (btf_kflag(type))
			json_signed(json, constant.name, (int64_t)constant.value);
		else
			json_unsigned(json, constant.name, constant.value);
	}
	json_close(json);
}

static void put_prototype(struct json *json, const struct btf *btf, uint32_t id, const char *module)
{
	CLEANUP(text_free) struct text prototype = { 0 };

	spell_prototype(btf, id, &prototype);
	json_open_line(json, "function");
	json_string(json, "name", btf_name(btf, btf__type_by_id(btf, id)));
	json_string(json, "module", module);
	json_string(json, "prototype", text_string(&prototype));
	json_close(json);
}

void layout_print_json(const struct btf *btf, uint32_t id, const char *module,
		       const struct layout_style *style, struct text *out)
{
	const struct btf_type *type = btf__type_by_id(btf, id), *bare = btf_bare_type(btf, id);
	struct describer describer = { { out }, { btf, .least_guess = style->reorder }, style };
	struct json *json = &describer.json;

	if (btf_is_func(type)) {
		put_prototype(json, btf, id, module);
		return;
	}
	json_open_line(json, "layout");
	json_string(json, "kind", btf_is_typedef(type) ? "typedef" : btf_keyword(type));
	json_string(json, "name", btf_name(btf, type));
	json_string(json, "module", module);
	json_unsigned(json, "size", btf_size(btf, id));
	if (btf_is_composite(bare))
		put_members(&describer, btf_bare(btf, id), 0, style->reorder);
	if (btf_is_any_enum(bare))
		put_constants(json, btf, bare);
	json_close(json);
	aligner_free(&describer.aligner);
}
