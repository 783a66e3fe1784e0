/* A DIE does not know its parent, so a unit's scopes are listed when a name first needs them. */
#include "types/dwarf/translate.h"

enum {
	SCOPE_DEPTH_LIMIT = 200
};

struct scope {
	uint32_t start, end;
	uint32_t depth;
	uint32_t parent; /* 1 + its index, or 0 */
	const char *name;
};

struct scope_table {
	VEC(struct scope) scopes; /* by start */
};

static bool is_scope(uint32_t tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_structure_type ||
	       tag == DW_TAG_class_type || tag == DW_TAG_union_type || tag == DW_TAG_subprogram;
}

static struct scope_table *list_scopes(struct dwarf_unit *unit)
{
	struct arena *arena = &unit->reader->arena;
	struct scope_table *table = arena_alloc(arena, sizeof(*table));
	uint32_t open = 0;

	for (struct die_walk walk = die_walk_unit(unit); die_walk_next(&walk);) {
		struct scope *innermost = open ? &table->scopes.items[open - 1] : NULL;

		if (!walk.tag && innermost && innermost->depth == walk.depth) {
			innermost->end = walk.ref.offset;
			open = innermost->parent;
		} else if (walk.has_children && is_scope(walk.tag)) {
			vec_push_in(arena, &table->scopes,
				    { walk.ref.offset, UINT32_MAX, walk.depth, open });
			open = table->scopes.count;
		}
	}
	return table;
}

static struct scope *scope_around(struct die_ref ref)
{
	if (!ref.unit->scopes)
		ref.unit->scopes = list_scopes(ref.unit);

	struct scope *scopes = ref.unit->scopes->scopes.items;
	size_t low = 0, high = ref.unit->scopes->scopes.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (scopes[middle].start < ref.offset)
			low = middle + 1;
		else
			high = middle;
	}
	while (low && scopes[low - 1].end < ref.offset)
		low = scopes[low - 1].parent;
	return low ? &scopes[low - 1] : NULL;
}

/* Gives a DIE's own name, and moves to the DIE that stands where it was declared. */
static const char *own_name(struct die *die)
{
	unsigned hops = 0;

	if (die_has(die, AT_SIGNATURE))
		die_read(die_reference(die, AT_SIGNATURE), die);

	const char *name = die_string(die, AT_NAME);

	while (die_follow_origin(die, &hops))
		name = *name ? name : die_string(die, AT_NAME);
	return name;
}

/* An unnamed scope adds nothing. */
static const char *join_scopes(struct die_ref ref, const char *name, unsigned depth)
{
	struct scope *scope = ref.unit ? scope_around(ref) : NULL;

	if (!scope)
		return name;
	if (!scope->name) {
		struct die outer;

		if (depth > SCOPE_DEPTH_LIMIT) {
			fault_at(ref, "scopes are nested more than %d deep", SCOPE_DEPTH_LIMIT);
			return "";
		}
		die_read((struct die_ref){ ref.unit, scope->start }, &outer);

		const char *outer_name = own_name(&outer);

		scope->name = join_scopes(outer.ref, outer_name, depth + 1);
	}
	if (!*scope->name || !*name)
		return *name ? name : scope->name;
	return arena_printf(&ref.unit->reader->arena, "%s::%s", scope->name, name);
}

const char *qualified_name(const struct die *die, uint32_t language)
{
	bool is_c = language_is_c(die->ref.unit->language ?: language);

	if (is_c && die_has(die, AT_NAME))
		return die_string(die, AT_NAME);

	struct die declaration = *die;
	const char *name = own_name(&declaration);

	return is_c || !*name ? name : join_scopes(declaration.ref, name, 0);
}
