/*
 * A module must use the kernel's task_struct, not a copy, or no kfunc takes its pointers. But the
 * kernel's BTF may come from another tool or compiler, which spells integers differently, flattens
 * arrays or knows fewer definitions; and to libbpf one such detail makes a new type of all that
 * lead to it. So named types are matched here first: any two of one name are taken to be the same
 * until their bodies prove otherwise.
 */
#include "types/btf/rebase.h"

#include <errno.h>

#include "types/btf/check.h"
#include "types/btf/spell.h"
#include "types/pool.h"

struct pair {
	uint32_t own, base;
};

struct rebaser {
	const struct btf *own, *base;
	struct pool names;   /* of the base's types */
	VEC(uint32_t) first; /* by name: a type of the base */
	uint32_t *next;      /* by type of the base: another of its name */
	VEC(struct pair) pairs;
	struct map refuted;
	uint32_t *ids; /* by own type: its ID in the result, or 0 */
	VEC(uint32_t) kept;
};

/* An anonymous type is keyed by its first member's name. */
static const char *key_of(const struct btf *btf, const struct btf_type *type)
{
	const char *name = btf_name(btf, type);

	if (btf_is_int(type))
		return standard_integer_name(name) ?: name;
	if (btf_is_tagged(type) && !*name && btf_vlen(type))
		return btf__name_by_offset(btf, *btf_name_field(type, 1));
	return btf_is_tagged(type) || btf_is_typedef(type) ? name : "";
}

static void index_base(struct rebaser *rebaser)
{
	vec_push(&rebaser->first, 0);
	for (uint32_t id = btf__type_cnt(rebaser->base) - 1; id; id--) {
		const char *key = key_of(rebaser->base, btf__type_by_id(rebaser->base, id));
		uint32_t name = pool_add_string(&rebaser->names, key);

		if (name == rebaser->first.count)
			vec_push(&rebaser->first, 0);
		if (name) {
			rebaser->next[id] = rebaser->first.items[name];
			rebaser->first.items[name] = id;
		}
	}
}

static bool is_declaration(const struct btf_type *type)
{
	return btf_is_fwd(type) || (btf_is_any_enum(type) && !btf_vlen(type));
}

static bool same_sort(const struct rebaser *rebaser, const struct btf_type *own,
		      const struct btf_type *base)
{
	if (btf_is_tagged(own) && btf_is_tagged(base))
		return !strcmp(btf_keyword(own), btf_keyword(base)) &&
		       !strcmp(btf_name(rebaser->own, own), btf_name(rebaser->base, base));
	return btf_kind(own) == btf_kind(base) &&
	       !strcmp(key_of(rebaser->own, own), key_of(rebaser->base, base));
}

static bool same_body(const struct rebaser *rebaser, struct pair pair);

static bool same_type(const struct rebaser *rebaser, uint32_t own_id, uint32_t base_id)
{
	struct pair pair = { btf_unqualified(rebaser->own, own_id),
			     btf_unqualified(rebaser->base, base_id) };
	const struct btf_type *own = btf__type_by_id(rebaser->own, pair.own);

	if (!same_sort(rebaser, own, btf__type_by_id(rebaser->base, pair.base)))
		return false;
	if (own->name_off && (btf_is_tagged(own) || btf_is_typedef(own)))
		return !map_get(&rebaser->refuted, &pair, sizeof(pair));
	return same_body(rebaser, pair);
}

static uint32_t element_of(const struct btf *btf, uint32_t id)
{
	while (btf_is_array(btf__type_by_id(btf, id = btf_unqualified(btf, id))))
		id = btf_array(btf__type_by_id(btf, id))->type;
	return id;
}

static bool same_item(const struct rebaser *rebaser, const struct btf_type *own,
		      const struct btf_type *base, unsigned index)
{
	if (btf_is_func_proto(own))
		return same_type(rebaser, btf_params(own)[index].type,
				 btf_params(base)[index].type);
	if (btf_is_any_enum(own)) {
		struct enum_constant left = constant_at(rebaser->own, own, index);
		struct enum_constant right = constant_at(rebaser->base, base, index);

		return !strcmp(left.name, right.name) &&
		       (uint32_t)left.value == (uint32_t)right.value;
	}

	struct member_slot left = slot_at(rebaser->own, own, index);
	struct member_slot right = slot_at(rebaser->base, base, index);

	return !strcmp(left.name, right.name) && left.bit_offset == right.bit_offset &&
	       left.bit_size == right.bit_size && same_type(rebaser, left.type, right.type);
}

static bool same_body(const struct rebaser *rebaser, struct pair pair)
{
	const struct btf_type *own = btf__type_by_id(rebaser->own, pair.own);
	const struct btf_type *base = btf__type_by_id(rebaser->base, pair.base);

	if (is_declaration(own) || is_declaration(base))
		return true;
	if (btf_vlen(own) != btf_vlen(base))
		return false;
	if (btf_forms[btf_kind(own)].refers) {
		if (!same_type(rebaser, own->type, base->type))
			return false;
	} else if (btf_size(rebaser->own, pair.own) != btf_size(rebaser->base, pair.base)) {
		return false;
	}
	if (btf_is_array(own))
		return same_type(rebaser, element_of(rebaser->own, pair.own),
				 element_of(rebaser->base, pair.base));
	for (unsigned i = 0; i < btf_vlen(own); i++) {
		if (!same_item(rebaser, own, base, i))
			return false;
	}
	return true;
}

static void list_pairs(struct rebaser *rebaser)
{
	for (uint32_t id = 1; id < btf__type_cnt(rebaser->own); id++) {
		const struct btf_type *own = btf__type_by_id(rebaser->own, id);
		uint32_t name = pool_find_string(&rebaser->names, key_of(rebaser->own, own));

		for (uint32_t base = rebaser->first.items[name]; base; base = rebaser->next[base]) {
			if (same_sort(rebaser, own, btf__type_by_id(rebaser->base, base)))
				vec_push(&rebaser->pairs, { id, base });
		}
	}
}

/* Returns whether any pair was refuted. */
static bool refute(struct rebaser *rebaser)
{
	size_t before = rebaser->pairs.count, left = 0;

	vec_for_each(pair, &rebaser->pairs) {
		if (same_body(rebaser, *pair))
			rebaser->pairs.items[left++] = *pair;
		else
			*map_slot(&rebaser->refuted, pair, sizeof(*pair)) = rebaser;
	}
	rebaser->pairs.count = left;
	return left < before;
}

/* A definition never maps to a forward declaration, and a declaration only to a unique match. */
static void adopt_matches(struct rebaser *rebaser)
{
	const struct pair *pairs = rebaser->pairs.items;
	size_t count = rebaser->pairs.count;

	for (size_t i = 0; i < count; i++) {
		bool declares = is_declaration(btf_bare_type(rebaser->own, pairs[i].own));
		bool base_declares = is_declaration(btf_bare_type(rebaser->base, pairs[i].base));
		bool alone = (!i || pairs[i - 1].own != pairs[i].own) &&
			     (i + 1 == count || pairs[i + 1].own != pairs[i].own);

		if (!rebaser->ids[pairs[i].own] &&
		    (declares == base_declares || (declares && alone)))
			rebaser->ids[pairs[i].own] = pairs[i].base;
	}
}

static void keep(struct rebaser *rebaser, uint32_t id)
{
	if (!id || rebaser->ids[id])
		return;
	rebaser->ids[id] = btf__type_cnt(rebaser->base) + rebaser->kept.count;
	vec_push(&rebaser->kept, id);
}

/* Drops the types that are reachable only from types that the base already has. */
static void choose_kept(struct rebaser *rebaser)
{
	const struct btf *own = rebaser->own;
	size_t followed = 0;

	for (uint32_t id = 1; id < btf__type_cnt(own); id++) {
		const struct btf_type *type = btf__type_by_id(own, id);

		if (btf_is_any_enum(type) || (type->name_off && !btf_is_decl_tag(type) &&
					      !btf_is_type_tag(type) && !btf_is_fwd(type)))
			keep(rebaser, id);
		for (; followed < rebaser->kept.count; followed++) {
			btf_for_each_type_field(part,
						btf__type_by_id(own, rebaser->kept.items[followed]))
				keep(rebaser, *part);
		}
	}
	for (uint32_t id = 1; id < btf__type_cnt(own); id++) {
		const struct btf_type *type = btf__type_by_id(own, id);

		if (btf_is_decl_tag(type) &&
		    rebaser->ids[type->type] >= btf__type_cnt(rebaser->base))
			keep(rebaser, id);
	}
}

static void rebaser_free(struct rebaser *rebaser)
{
	pool_free(&rebaser->names);
	vec_free(&rebaser->first);
	free(rebaser->next);
	vec_free(&rebaser->pairs);
	map_free(&rebaser->refuted);
	free(rebaser->ids);
	vec_free(&rebaser->kept);
}

struct error *btf_rebase(const struct btf *btf, struct btf *base, struct btf **split)
{
	CLEANUP(rebaser_free)
	struct rebaser rebaser = {
		.own = btf,
		.base = base,
		.next = xcalloc(btf__type_cnt(base), sizeof(uint32_t)),
		.ids = xcalloc(btf__type_cnt(btf), sizeof(uint32_t)),
	};
	AUTO_BTF struct btf *result = allocated(btf__new_empty_split(base));

	if (btf__endianness(btf) != btf__endianness(base) ||
	    btf__pointer_size(btf) != btf__pointer_size(base))
		return error_new("the base has another byte order or size of pointer");
	btf__set_endianness(result, btf__endianness(base));
	btf__set_pointer_size(result, btf__pointer_size(base));
	index_base(&rebaser);
	list_pairs(&rebaser);
	while (refute(&rebaser))
		continue;
	adopt_matches(&rebaser);
	choose_kept(&rebaser);
	vec_for_each(id, &rebaser.kept) {
		int added = btf__add_type(result, btf, btf__type_by_id(btf, *id));

		if (added < 0)
			return error_system(-added, "cannot add to the base");
		btf_for_each_type_field(part, btf__type_by_id(result, added))
			*part = rebaser.ids[*part];
	}

	/* Pointers, arrays and prototypes that the base has too. */
	if (btf__dedup(result, NULL))
		return error_system(errno, "cannot deduplicate against the base");
	*split = TAKE(result);
	return NULL;
}
