/* Makes types from BTF. Qualifiers are dropped, and whatever is damaged becomes void. */
#include <bpf/btf.h>

#include "types/type_store.h"

enum {
	/* Of pointers, arrays, typedefs and qualifiers. Only damaged BTF has a longer one. */
	LONGEST_CHAIN = 128,
};

struct btf_origin {
	struct type_store *store;
	const struct btf *btf;
	enum address_space space;
};

static const struct type *convert(const struct btf_origin *origin, uint32_t id, unsigned depth);

static const char *name_at(const struct btf *btf, uint32_t offset)
{
	const char *name = btf__name_by_offset(btf, offset);

	return name ? name : "";
}

static struct type *new_type(const struct btf_origin *origin, enum type_kind kind,
			     const struct btf_type *raw)
{
	const char *name = name_at(origin->btf, raw->name_off);
	bool sized = kind != TYPE_FUNCTION && !btf_is_fwd(raw);

	return ARENA_NEW(&origin->store->arena, struct type, kind, .name = name[0] ? name : NULL,
			 .size = sized ? raw->size : 0);
}

static struct type *with_body(const struct btf_origin *origin, enum type_kind kind, uint32_t id)
{
	const struct btf_type *raw = btf__type_by_id(origin->btf, id);
	struct type *type = new_type(origin, kind, raw);

	type->body =
		ARENA_NEW(&origin->store->arena, struct type_body, .store = origin->store,
			  .complete = kind != TYPE_FUNCTION && !btf_is_fwd(raw), .btf = origin->btf,
			  .id = id, .space = origin->space, .pending = true);
	if (btf_is_fwd(raw))
		vec_push_in(&origin->store->arena, &type->body->sharers, type);
	return type;
}

/* The kernel marks `__user` pointers with a type tag, where its compiler can. */
static enum address_space target_space(const struct btf_origin *origin, uint32_t id)
{
	const struct btf_type *raw = btf__type_by_id(origin->btf, id);

	if (raw && btf_is_type_tag(raw) && !strcmp(name_at(origin->btf, raw->name_off), "user"))
		return SPACE_USER;
	return origin->space;
}

static const struct type *make(const struct btf_origin *origin, uint32_t id, unsigned depth)
{
	const struct btf_type *raw = btf__type_by_id(origin->btf, id);
	struct type *type;

	switch (raw ? btf_kind(raw) : BTF_KIND_UNKN) {
	case BTF_KIND_INT:
		type = new_type(origin, TYPE_INTEGER, raw);
		type->is_signed = btf_int_encoding(raw) & BTF_INT_SIGNED;
		return type;
	case BTF_KIND_FLOAT:
		return new_type(origin, TYPE_FLOAT, raw);
	case BTF_KIND_ENUM:
	case BTF_KIND_ENUM64:
		type = with_body(origin, TYPE_ENUM, id);
		type->is_signed = btf_kflag(raw);
		return type;
	case BTF_KIND_STRUCT:
		return with_body(origin, TYPE_STRUCT, id);
	case BTF_KIND_UNION:
		return with_body(origin, TYPE_UNION, id);
	case BTF_KIND_FWD:
		return with_body(origin, btf_kflag(raw) ? TYPE_UNION : TYPE_STRUCT, id);
	case BTF_KIND_FUNC_PROTO:
		type = with_body(origin, TYPE_FUNCTION, id);
		type->target = convert(origin, raw->type, depth);
		return type;
	case BTF_KIND_PTR:
		return type_pointer(origin->store, convert(origin, raw->type, depth),
				    target_space(origin, raw->type),
				    btf__pointer_size(origin->btf) ?: sizeof(void *));
	case BTF_KIND_ARRAY:
		return type_array(origin->store, convert(origin, btf_array(raw)->type, depth),
				  btf_array(raw)->nelems);
	case BTF_KIND_TYPEDEF:
		return type_alias(origin->store, convert(origin, raw->type, depth),
				  name_at(origin->btf, raw->name_off));
	case BTF_KIND_CONST:
	case BTF_KIND_VOLATILE:
	case BTF_KIND_RESTRICT:
	case BTF_KIND_TYPE_TAG:
	case BTF_KIND_FUNC:
	case BTF_KIND_VAR:
		return convert(origin, raw->type, depth);
	default:
		return type_void();
	}
}

static const struct type *convert(const struct btf_origin *origin, uint32_t id, unsigned depth)
{
	uint64_t key[] = { (uintptr_t)origin->btf, id, origin->space };
	const struct type *type = map_get(&origin->store->from_btf, key, sizeof(key));

	if (type)
		return type;
	type = depth < LONGEST_CHAIN ? make(origin, id, depth + 1) : type_void();
	*map_slot(&origin->store->from_btf, key, sizeof(key)) = (void *)type;
	return type;
}

const struct type *type_from_btf(struct type_store *store, const struct btf *btf, uint32_t id,
				 enum address_space space)
{
	return convert(&(struct btf_origin){ store, btf, space }, id, 0);
}

static struct member read_member(const struct btf_origin *origin, const struct btf_type *record,
				 uint32_t index)
{
	const struct btf_member *raw = btf_members(record) + index;
	int resolved = btf__resolve_type(origin->btf, raw->type);
	const struct btf_type *base = resolved > 0 ? btf__type_by_id(origin->btf, resolved) : NULL;
	struct member member = {
		.name = name_at(origin->btf, raw->name_off),
		.type = convert(origin, raw->type, 0),
		.bit_offset = btf_member_bit_offset(record, index),
		.bit_size = btf_member_bitfield_size(record, index),
	};

	/* The older form of a bit-field is an integer type with fewer bits than its size. */
	if (!btf_kflag(record) && base && btf_is_int(base) && btf_int_bits(base) < base->size * 8) {
		member.bit_offset += btf_int_offset(base);
		member.bit_size = btf_int_bits(base);
	}
	return member;
}

static struct member_list read_members(const struct btf_origin *origin, const struct btf_type *raw)
{
	struct member *members =
		arena_array(&origin->store->arena, btf_vlen(raw), sizeof(*members));

	for (uint32_t i = 0; i < btf_vlen(raw); i++)
		members[i] = read_member(origin, raw, i);
	return (struct member_list){ members, btf_vlen(raw) };
}

/* A last parameter with no type stands for "...", and is left out. */
static struct member_list read_parameters(const struct btf_origin *origin,
					  const struct btf_type *raw)
{
	const struct btf_param *parameters = btf_params(raw);
	struct member *members =
		arena_array(&origin->store->arena, btf_vlen(raw), sizeof(*members));
	size_t count = 0;

	for (; count < btf_vlen(raw) && parameters[count].type; count++) {
		members[count].name = name_at(origin->btf, parameters[count].name_off);
		members[count].type = convert(origin, parameters[count].type, 0);
	}
	return (struct member_list){ members, count };
}

static struct enumerator_list read_enumerators(const struct btf_origin *origin,
					       const struct btf_type *raw)
{
	struct enumerator *items =
		arena_array(&origin->store->arena, btf_vlen(raw), sizeof(*items));

	for (uint32_t i = 0; i < btf_vlen(raw); i++) {
		if (btf_is_enum64(raw)) {
			items[i].name = name_at(origin->btf, btf_enum64(raw)[i].name_off);
			items[i].value = (int64_t)btf_enum64_value(btf_enum64(raw) + i);
		} else {
			int32_t value = btf_enum(raw)[i].val;

			items[i].name = name_at(origin->btf, btf_enum(raw)[i].name_off);
			items[i].value = btf_kflag(raw) ? value : (int64_t)(uint32_t)value;
		}
	}
	return (struct enumerator_list){ items, btf_vlen(raw) };
}

void type_body_read_btf(struct type_body *body)
{
	struct btf_origin origin = { body->store, body->btf, body->space };
	const struct btf_type *raw = btf__type_by_id(body->btf, body->id);

	body->pending = false;
	if (btf_is_composite(raw))
		body->members = read_members(&origin, raw);
	else if (btf_is_func_proto(raw))
		body->members = read_parameters(&origin, raw);
	else if (btf_is_any_enum(raw))
		body->enumerators = read_enumerators(&origin, raw);
}
