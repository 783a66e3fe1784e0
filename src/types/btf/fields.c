#include "types/btf/fields.h"

const struct btf_form btf_forms[BTF_KIND_LIMIT] = {
	[BTF_KIND_INT] = { "INT", .extra_words = 1 },
	[BTF_KIND_PTR] = { "PTR", .refers = true },
	[BTF_KIND_ARRAY] = { "ARRAY", .extra_words = 3 },
	[BTF_KIND_STRUCT] = { "STRUCT", .item_words = 3, .item_named = true, .item_type_at = 1 },
	[BTF_KIND_UNION] = { "UNION", .item_words = 3, .item_named = true, .item_type_at = 1 },
	[BTF_KIND_ENUM] = { "ENUM", .item_words = 2, .item_named = true, .item_type_at = -1 },
	[BTF_KIND_FWD] = { "FWD" },
	[BTF_KIND_TYPEDEF] = { "TYPEDEF", .refers = true },
	[BTF_KIND_VOLATILE] = { "VOLATILE", .refers = true },
	[BTF_KIND_CONST] = { "CONST", .refers = true },
	[BTF_KIND_RESTRICT] = { "RESTRICT", .refers = true },
	[BTF_KIND_FUNC] = { "FUNC", .refers = true },
	[BTF_KIND_FUNC_PROTO] = { "FUNC_PROTO", .refers = true, .item_words = 2, .item_named = true,
				  .item_type_at = 1 },
	[BTF_KIND_VAR] = { "VAR", .refers = true, .extra_words = 1 },
	[BTF_KIND_DATASEC] = { "DATASEC", .item_words = 3, .item_type_at = 0 },
	[BTF_KIND_FLOAT] = { "FLOAT" },
	[BTF_KIND_DECL_TAG] = { "DECL_TAG", .refers = true, .extra_words = 1 },
	[BTF_KIND_TYPE_TAG] = { "TYPE_TAG", .refers = true },
	[BTF_KIND_ENUM64] = { "ENUM64", .item_words = 3, .item_named = true, .item_type_at = -1 },
};

static uint32_t *item_at(const struct btf_type *type, unsigned number)
{
	return (uint32_t *)(type + 1) + btf_forms[btf_kind(type)].item_words * number;
}

uint32_t *btf_type_field(const struct btf_type *type, unsigned number)
{
	const struct btf_form *form = &btf_forms[btf_kind(type)];

	if (btf_is_array(type))
		return number < 2 ? (uint32_t *)btf_array(type) + number : NULL;
	if (form->refers && !number--)
		return (uint32_t *)&type->type;
	if (!form->item_words || form->item_type_at < 0 || number >= btf_vlen(type))
		return NULL;
	return item_at(type, number) + form->item_type_at;
}

uint32_t *btf_name_field(const struct btf_type *type, unsigned number)
{
	if (!number--)
		return (uint32_t *)&type->name_off;
	if (!btf_forms[btf_kind(type)].item_named || number >= btf_vlen(type))
		return NULL;
	return item_at(type, number);
}
