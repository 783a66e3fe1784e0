/* An entry does not know its parent, so a unit's scopes are listed when a name first needs them. */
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
	struct arena *arena = &unit->reading->arena;
	struct scope_table *table = arena_alloc(arena, sizeof(*table));
	uint32_t open = 0;

	for (struct die_walk walk = walk_unit(unit); walk_next(&walk);) {
		struct scope *innermost = open ? &table->scopes.items[open - 1] : NULL;

		if (!walk.tag && innermost && innermost->depth == walk.depth) {
			innermost->end = walk.place.offset;
			open = innermost->parent;
		} else if (walk.has_children && is_scope(walk.tag)) {
			vec_push_in(arena, &table->scopes,
				    { walk.place.offset, UINT32_MAX, walk.depth, open });
			open = table->scopes.count;
		}
	}
	return table;
}

static struct scope *scope_around(struct die_ref place)
{
	if (!place.unit->scopes)
		place.unit->scopes = list_scopes(place.unit);

	struct scope *scopes = place.unit->scopes->scopes.items;
	size_t low = 0, high = place.unit->scopes->scopes.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (scopes[middle].start < place.offset)
			low = middle + 1;
		else
			high = middle;
	}
	while (low && scopes[low - 1].end < place.offset)
		low = scopes[low - 1].parent;
	return low ? &scopes[low - 1] : NULL;
}

/* Gives an entry's own name, and moves to the entry that stands where it was declared. */
static const char *own_name(struct die *entry)
{
	unsigned hops = 0;

	if (entry_has(entry, AT_SIGNATURE))
		entry_read(entry_reference(entry, AT_SIGNATURE), entry);

	const char *name = entry_string(entry, AT_NAME);

	while (entry_follow_origin(entry, &hops))
		name = *name ? name : entry_string(entry, AT_NAME);
	return name;
}

/* An unnamed scope adds nothing. */
static const char *join_scopes(struct die_ref place, const char *name, unsigned depth)
{
	struct scope *scope = place.unit ? scope_around(place) : NULL;

	if (!scope)
		return name;
	if (!scope->name) {
		struct die outer;

		if (depth > SCOPE_DEPTH_LIMIT) {
			fault_at(place, "scopes are nested more than %d deep", SCOPE_DEPTH_LIMIT);
			return "";
		}
		entry_read((struct die_ref){ place.unit, scope->start }, &outer);

		const char *outer_name = own_name(&outer);

		scope->name = join_scopes(outer.place, outer_name, depth + 1);
	}
	if (!*scope->name || !*name)
		return *name ? name : scope->name;
	return arena_printf(&place.unit->reading->arena, "%s::%s", scope->name, name);
}

const char *qualified_name(const struct die *entry, uint32_t language)
{
	bool is_c = language_is_c(entry->place.unit->language ?: language);

	if (is_c && entry_has(entry, AT_NAME))
		return entry_string(entry, AT_NAME);

	struct die declaration = *entry;
	const char *name = own_name(&declaration);

	return is_c || !*name ? name : join_scopes(declaration.place, name, 0);
}
