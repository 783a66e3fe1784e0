#include "types/btf/distill.h"

#include "base/vec.h"
#include "types/btf/shape.h"

struct distiller {
	const struct btf *btf;
	VEC(uint32_t) named; /* types of the base that the kernel can find by name */
	VEC(uint32_t)
	copied;        /* the split's own types, and then the base's that have no such name */
	uint32_t *ids; /* by old ID: the new one; until that is known, 1 if it is used */
};

static bool is_found_by_name(const struct btf_type *type)
{
	return btf_is_int(type) || btf_is_float(type) || (btf_is_tagged(type) && type->name_off);
}

static void use(struct distiller *distiller, uint32_t id)
{
	if (!id || distiller->ids[id])
		return;
	distiller->ids[id] = 1;
	if (id < btf_first_id(distiller->btf) &&
	    is_found_by_name(btf__type_by_id(distiller->btf, id)))
		vec_push(&distiller->named, id);
	else
		vec_push(&distiller->copied, id);
}

/* Returns the new ID, or a negative errno. */
static int add_outline(struct btf *base, const struct btf *from, const struct btf_type *type)
{
	const char *name = btf_name(from, type);

	if (btf_is_any_enum(type))
		return btf__add_enum(base, name, type->size);
	if (btf_is_composite(type))
		return (btf_is_union(type) ? btf__add_union : btf__add_struct)(base, name,
									       type->size);
	return btf__add_type(base, from, type);
}

static struct btf *like(struct btf *empty, const struct btf *model)
{
	btf__set_endianness(allocated(empty), btf__endianness(model));
	btf__set_pointer_size(empty, btf__pointer_size(model));
	return empty;
}

static void distiller_free(struct distiller *distiller)
{
	vec_free(&distiller->named);
	vec_free(&distiller->copied);
	free(distiller->ids);
}

struct error *btf_distill(const struct btf *btf, struct btf **base, struct btf **split)
{
	CLEANUP(distiller_free)
	struct distiller distiller = { btf, .ids = xcalloc(btf__type_cnt(btf), sizeof(uint32_t)) };

	for (uint32_t id = btf_first_id(btf); id < btf__type_cnt(btf); id++)
		use(&distiller, id);
	for (size_t i = 0; i < distiller.copied.count; i++) {
		btf_for_each_type_field(part, btf__type_by_id(btf, distiller.copied.items[i]))
			use(&distiller, *part);
	}
	*base = like(btf__new_empty(), btf);
	vec_for_each(id, &distiller.named) {
		int added = add_outline(*base, btf, btf__type_by_id(btf, *id));

		if (added < 0)
			return error_system(-added, "cannot distil the base");
		distiller.ids[*id] = added;
	}
	*split = like(btf__new_empty_split(*base), btf);
	for (size_t i = 0; i < distiller.copied.count; i++)
		distiller.ids[distiller.copied.items[i]] = btf__type_cnt(*base) + i;
	vec_for_each(id, &distiller.copied) {
		int added = btf__add_type(*split, btf, btf__type_by_id(btf, *id));

		if (added < 0)
			return error_system(-added, "cannot add to the distilled base");
		btf_for_each_type_field(part, btf__type_by_id(*split, added))
			*part = distiller.ids[*part];
	}
	return NULL;
}
