/*
 * The rules of the kernel's Documentation/bpf/btf.rst, and one more: struct members may not
 * overlap, which catches misread bit-fields.
 */
#include <ctype.h>

#include "types/btf/checker.h"

enum {
	NAME_LIMIT = 511,
	RESERVED_INFO_BITS = 0x60ff0000,
	LINKAGE_EXTERN = 2, /* of functions and variables alike */
};

enum name_rule {
	NAME_NEVER,
	NAME_OPTIONAL,
	NAME_REQUIRED,
	NAME_FREE_TEXT,
};

typedef struct error *rule_fn(const struct btf_checker *checker, const struct btf_type *type);

static bool is_identifier(const char *name)
{
	size_t length = 0;

	while (isalnum((uint8_t)name[length]) || name[length] == '_' || name[length] == '.')
		length++;
	return length && length <= NAME_LIMIT && !name[length] && !isdigit((uint8_t)name[0]);
}

static struct error *check_name(const struct btf_checker *checker, uint32_t offset,
				enum name_rule naming)
{
	const char *name = checked_string(checker, offset);

	if (!*name)
		return naming >= NAME_REQUIRED ? error_new("a name is missing") : NULL;
	if (naming == NAME_NEVER)
		return error_new("this kind may not have a name");
	if (naming != NAME_FREE_TEXT && !is_identifier(name))
		return error_new("'%.64s' is not an identifier of at most %d characters", name,
				 NAME_LIMIT);
	return NULL;
}

static struct error *check_int(UNUSED const struct btf_checker *checker,
			       const struct btf_type *type)
{
	uint32_t encoding = btf_int_encoding(type);

	if (type->size > 16 || type->size != next_power_of_two(type->size))
		return error_new("an integer cannot have %u bytes", type->size);
	if (btf_int_offset(type) + btf_int_bits(type) > type->size * 8)
		return error_new("%u bits from bit %u do not fit in %u bytes", btf_int_bits(type),
				 btf_int_offset(type), type->size);
	if (encoding > BTF_INT_BOOL || encoding & (encoding - 1))
		return error_new("unknown encoding %#x", encoding);
	return NULL;
}

static struct error *check_float(UNUSED const struct btf_checker *checker,
				 const struct btf_type *type)
{
	uint32_t size = type->size;

	if (size != 2 && size != 4 && size != 8 && size != 12 && size != 16)
		return error_new("a floating-point number cannot have %u bytes", size);
	return NULL;
}

static struct error *check_qualifier(const struct btf_checker *checker, const struct btf_type *type)
{
	if (btf_is_type_tag(checked_type(checker, type->type)))
		return error_new("type tags must come before qualifiers");
	return NULL;
}

static struct error *check_forward(UNUSED const struct btf_checker *checker,
				   const struct btf_type *type)
{
	return type->size ? error_new("a declaration cannot have a size") : NULL;
}

static struct error *check_array(const struct btf_checker *checker, const struct btf_type *type)
{
	const struct btf_array *array = btf_array(type);
	uint64_t element = checker->metrics[array->type].size;

	if (type->size)
		return error_new("its size field is not 0");
	if (!btf_is_int(checked_bare_type(checker, array->index_type)))
		return error_new("its index, type %u, is not an integer", array->index_type);
	if (element == UNSIZED)
		return error_new("its element, type %u, has no size", array->type);
	if (element > UINT32_MAX || element * array->nelems > UINT32_MAX)
		return error_new("it is larger than 4 GiB");
	return NULL;
}

/* `end` is where the member before it ended, and is moved on. */
static struct error *check_member(const struct btf_checker *checker, const struct btf_type *type,
				  unsigned index, uint64_t *end)
{
	const struct btf_member *member = btf_members(type) + index;
	const struct btf_type *bare = checked_bare_type(checker, member->type);
	uint64_t size = checker->metrics[member->type].size;
	uintmax_t start = btf_member_bit_offset(type, index);
	uintmax_t bits = btf_member_bitfield_size(type, index);
	bool may_have_bits = btf_is_int(bare) || btf_is_any_enum(bare);

	TRY(check_name(checker, member->name_off, NAME_OPTIONAL));
	if (size > UINT32_MAX)
		return error_new("its type, %u, has no size", member->type);
	if (bits && (!may_have_bits || bits > size * 8))
		return error_new("its type, %u, cannot have a field of %ju bits", member->type,
				 bits);
	if (!btf_kflag(type) && btf_is_int(bare)) {
		start += btf_int_offset(bare);
		bits = btf_int_bits(bare);
	}
	if (!bits && start % 8)
		return error_new("it is no bit-field, but starts at bit %ju", start);
	if (btf_is_union(type) && btf_member_bit_offset(type, index))
		return error_new("it starts at bit %ju of a union", start);
	if (btf_is_struct(type) && start < *end)
		return error_new("it starts at bit %ju, but the member before it ends at bit %ju",
				 start, (uintmax_t)*end);
	*end = start + (bits ?: size * 8);
	if (*end > type->size * UINT64_C(8))
		return error_new("it ends at bit %ju, past the %u bytes of the whole",
				 (uintmax_t)*end, type->size);
	return NULL;
}

static struct error *check_composite(const struct btf_checker *checker, const struct btf_type *type)
{
	uint64_t end = 0;

	for (unsigned i = 0; i < btf_vlen(type); i++) {
		const char *name = checked_string(checker, btf_members(type)[i].name_off);

		TRY(error_wrap(check_member(checker, type, i, &end), "member %s",
			       *name ? name : "(anonymous)"));
	}
	return NULL;
}

static struct error *check_enum(const struct btf_checker *checker, const struct btf_type *type)
{
	if (type->size > 8 || type->size != next_power_of_two(type->size))
		return error_new("an enum cannot have %u bytes", type->size);
	for (unsigned i = 0; i < btf_vlen(type); i++)
		TRY(check_name(checker, *btf_name_field(type, i + 1), NAME_REQUIRED));
	return NULL;
}

static struct error *check_prototype(const struct btf_checker *checker, const struct btf_type *type)
{
	for (unsigned i = 0; i < btf_vlen(type); i++) {
		const struct btf_param *parameter = btf_params(type) + i;

		TRY(check_name(checker, parameter->name_off, NAME_OPTIONAL));
		if (!parameter->type && (parameter->name_off || i + 1 < btf_vlen(type)))
			return error_new("parameter %u is void", i + 1);
	}
	return NULL;
}

static struct error *check_function(const struct btf_checker *checker, const struct btf_type *type)
{
	const struct btf_type *prototype = checked_type(checker, type->type);

	if (btf_vlen(type) > LINKAGE_EXTERN)
		return error_new("unknown linkage %u", btf_vlen(type));
	if (!btf_is_func_proto(prototype))
		return error_new("its type, %u, is not a prototype", type->type);
	return NULL;
}

static struct error *check_variable(const struct btf_checker *checker, const struct btf_type *type)
{
	uint32_t linkage = btf_var(type)->linkage;

	if (linkage > LINKAGE_EXTERN)
		return error_new("unknown linkage %u", linkage);
	if (linkage != LINKAGE_EXTERN && checker->metrics[type->type].size == UNSIZED)
		return error_new("its type, %u, has no size", type->type);
	return NULL;
}

static struct error *check_section(const struct btf_checker *checker, const struct btf_type *type)
{
	uint64_t end = 0;

	for (unsigned i = 0; i < btf_vlen(type); i++) {
		const struct btf_var_secinfo *item = btf_var_secinfos(type) + i;
		const struct btf_type *held = checked_type(checker, item->type);

		if (!btf_is_var(held) && !btf_is_func(held))
			return error_new("it holds type %u, which is no variable", item->type);
		if (!type->size)
			continue;
		if (item->offset < end)
			return error_new("variable %u overlaps the one before it", item->type);
		end = (uint64_t)item->offset + item->size;
		if (end > type->size)
			return error_new("variable %u ends past the section", item->type);
	}
	return NULL;
}

static struct error *check_declaration_tag(const struct btf_checker *checker,
					   const struct btf_type *type)
{
	const struct btf_type *target = checked_type(checker, type->type);
	int component = btf_decl_tag(type)->component_idx;
	int count = btf_is_composite(target) ? btf_vlen(target) : 0;

	if (btf_is_func(target) && checked_type(checker, target->type))
		count = btf_vlen(checked_type(checker, target->type));
	else if (!btf_is_composite(target) && !btf_is_var(target) && !btf_is_typedef(target))
		return error_new("type %u cannot be tagged", type->type);
	if (component < -1 || component >= count)
		return error_new("type %u has no member or parameter %d", type->type, component);
	return NULL;
}

static const struct {
	enum name_rule naming;
	bool has_flag;
	rule_fn *check;
} rules[BTF_KIND_LIMIT] = {
	[BTF_KIND_INT] = { NAME_FREE_TEXT, false, check_int },
	[BTF_KIND_PTR] = { NAME_NEVER },
	[BTF_KIND_ARRAY] = { NAME_NEVER, false, check_array },
	[BTF_KIND_STRUCT] = { NAME_OPTIONAL, true, check_composite },
	[BTF_KIND_UNION] = { NAME_OPTIONAL, true, check_composite },
	[BTF_KIND_ENUM] = { NAME_OPTIONAL, true, check_enum },
	[BTF_KIND_FWD] = { NAME_REQUIRED, true, check_forward },
	[BTF_KIND_TYPEDEF] = { NAME_REQUIRED },
	[BTF_KIND_VOLATILE] = { NAME_NEVER, false, check_qualifier },
	[BTF_KIND_CONST] = { NAME_NEVER, false, check_qualifier },
	[BTF_KIND_RESTRICT] = { NAME_NEVER, false, check_qualifier },
	[BTF_KIND_FUNC] = { NAME_REQUIRED, false, check_function },
	[BTF_KIND_FUNC_PROTO] = { NAME_NEVER, false, check_prototype },
	[BTF_KIND_VAR] = { NAME_REQUIRED, false, check_variable },
	[BTF_KIND_DATASEC] = { NAME_FREE_TEXT, false, check_section },
	[BTF_KIND_FLOAT] = { NAME_FREE_TEXT, false, check_float },
	[BTF_KIND_DECL_TAG] = { NAME_FREE_TEXT, true, check_declaration_tag },
	[BTF_KIND_TYPE_TAG] = { NAME_FREE_TEXT, true },
	[BTF_KIND_ENUM64] = { NAME_OPTIONAL, true, check_enum },
};

struct error *check_rules(const struct btf_checker *checker, uint32_t id)
{
	const struct btf_type *type = checked_type(checker, id);
	unsigned kind = btf_kind(type);

	if (type->info & RESERVED_INFO_BITS)
		return error_new("reserved bits are set");
	if (btf_kflag(type) && !rules[kind].has_flag)
		return error_new("this kind has no use for the kind flag");
	if (btf_vlen(type) && !btf_forms[kind].item_words && !btf_is_func(type))
		return error_new("this kind has no items, but %u are counted", btf_vlen(type));
	TRY(check_name(checker, type->name_off, rules[kind].naming));
	return rules[kind].check ? rules[kind].check(checker, type) : NULL;
}
