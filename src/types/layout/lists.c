#include "types/layout/lists.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/json.h"
#include "types/btf/spell.h"

struct type_row {
	const struct type_source *source;
	uint32_t id;
	const char *name;
	uint64_t key, size, waste;
};

static bool matches_any(const char *name, char **patterns)
{
	for (char **pattern = patterns; *pattern; pattern++) {
		if (!fnmatch(*pattern, name, 0))
			return true;
	}
	return !*patterns;
}

/* The struct or union that a type gives a name to, or 0. */
static uint32_t named_composite(const struct btf *btf, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(btf, id);
	uint32_t named = btf_is_typedef(type) ? btf_unqualified(btf, type->type) : id;
	const struct btf_type *composite = btf__type_by_id(btf, named);

	return btf_is_composite(composite) && !composite->name_off == (named != id) ? named : 0;
}

static int compare_rows(const void *a, const void *b)
{
	const struct type_row *left = a, *right = b;

	if (left->key != right->key)
		return left->key > right->key ? -1 : 1;
	return strcmp(left->name, right->name)
		       ?: left->source != right->source ? (left->source > right->source) * 2 - 1
							: (left->id > right->id) * 2 - 1;
}

static void print_row(const struct type_row *row, bool hex)
{
	const struct btf_type *type = btf__type_by_id(row->source->btf, row->id);
	const char *module = row->source->module;

	printf(hex ? "%#10" PRIx64 " %#8" PRIx64 "  %s%s%s %s\n"
		   : "%10" PRIu64 " %8" PRIu64 "  %s%s%s %s\n",
	       row->size, row->waste, module ?: "", module ? "`" : "", type_kind_word(type),
	       row->name);
}

static void print_json_row(const struct type_row *row)
{
	const struct btf_type *type = btf__type_by_id(row->source->btf, row->id);
	CLEANUP(text_free) struct text line = { 0 };
	struct json json = { &line };

	json_open_line(&json, "size");
	json_string(&json, "kind", type_kind_word(type));
	json_string(&json, "name", row->name);
	json_string(&json, "module", row->source->module);
	json_unsigned(&json, "size", row->size);
	json_unsigned(&json, "waste", row->waste);
	json_close(&json);
	json_flush(&json, stdout);
}

void layout_list_sizes(const type_source_list *sources, char **patterns, bool by_waste,
		       const struct layout_style *style)
{
	AUTO_VEC VEC(struct type_row) rows = { 0 };

	vec_for_each(source, sources) {
		const struct btf *btf = source->btf;

		for (uint32_t id = btf_first_id(btf); id < btf__type_cnt(btf); id++) {
			uint32_t composite = named_composite(btf, id);
			struct type_row row = { source, id,
						btf_name(btf, btf__type_by_id(btf, id)) };

			if (!composite || !matches_any(row.name, patterns))
				continue;
			row.size = btf_size(btf, composite);
			row.waste = layout_waste(btf, composite);
			row.key = by_waste ? row.waste : row.size;
			if (row.waste || !by_waste)
				vec_push(&rows, row);
		}
	}
	vec_sort(&rows, compare_rows);
	if (!style->as_json)
		printf("%10s %8s  %s\n", "SIZE", "WASTE", "TYPE");
	vec_for_each(row, &rows) {
		if (style->as_json)
			print_json_row(row);
		else
			print_row(row, style->hex);
	}
}

struct use_search {
	const struct type_query *wanted;
	bool by_pointer;
	const struct layout_style *style;
	const struct type_source *source;
	const struct btf_type *owner;
	struct text path;
	size_t found;
};

/* Follows qualifiers, typedefs and arrays, and the one pointer that the search may ask for. */
static bool leads_to_wanted(const struct use_search *search, uint32_t id)
{
	const struct btf *btf = search->source->btf;
	bool needs_pointer = search->by_pointer;

	for (;;) {
		const struct btf_type *type = btf__type_by_id(btf, id);

		if (!needs_pointer && type_query_names(btf, type, search->wanted))
			return true;
		if (btf_is_ptr(type) && needs_pointer)
			needs_pointer = false;
		else if (!btf_is_array(type) && !btf_is_mod(type) && !btf_is_typedef(type))
			return false;
		id = btf_is_array(type) ? btf_array(type)->type : type->type;
	}
}

static void print_use(struct use_search *search, uint32_t id, uint64_t offset)
{
	const struct btf *btf = search->source->btf;
	const char *module = search->source->module;
	CLEANUP(text_free) struct text declaration = { 0 }, line = { 0 };
	struct json json = { &line };

	spell_declaration(&(struct speller){ btf }, id, "", &declaration);
	if (!search->style->as_json) {
		if (!search->found)
			printf("%10s  %s\n", "OFFSET", "MEMBER");
		printf(search->style->hex ? "%#10" PRIx64 : "%10" PRIu64, offset);
		printf("  %s%s%s %s%s: %s\n", module ?: "", module ? "`" : "",
		       type_kind_word(search->owner), btf_name(btf, search->owner),
		       text_string(&search->path), text_string(&declaration));
		return;
	}
	json_open_line(&json, "use");
	json_string(&json, "kind", type_kind_word(search->owner));
	json_string(&json, "name", btf_name(btf, search->owner));
	json_string(&json, "module", module);
	json_string(&json, "member", text_string(&search->path) + strlen("."));
	json_string(&json, "declaration", text_string(&declaration));
	json_unsigned(&json, "offset", offset);
	json_close(&json);
	json_flush(&json, stdout);
}

/* A struct without a name is listed nowhere else, so its members count as its owner's. */
static void search_members(struct use_search *search, const struct btf_type *composite,
			   uint64_t base)
{
	const struct btf *btf = search->source->btf;
	size_t length = search->path.length;

	for (unsigned i = 0; i < btf_vlen(composite); i++) {
		struct member_slot slot = slot_at(btf, composite, i);
		uint64_t offset = base + slot.bit_offset / 8;
		const struct btf_type *inner =
			btf__type_by_id(btf, btf_unqualified(btf, slot.type));

		text_printf(&search->path, "%s%s", *slot.name ? "." : "", slot.name);
		for (; btf_is_array(inner);
		     inner = btf__type_by_id(btf, btf_unqualified(btf, btf_array(inner)->type)))
			text_puts(&search->path, "[0]");
		if (btf_is_composite(inner) && !inner->name_off) {
			search_members(search, inner, offset);
		} else if (leads_to_wanted(search, slot.type)) {
			search->path.length = length;
			text_printf(&search->path, ".%s", slot.name);
			print_use(search, slot.type, offset);
			search->found++;
		}
		search->path.length = length;
	}
}

size_t layout_list_uses(const type_source_list *sources, char **patterns,
			const struct type_query *wanted, bool by_pointer,
			const struct layout_style *style)
{
	struct use_search search = { wanted, by_pointer, style };

	vec_for_each(source, sources) {
		const struct btf *btf = source->btf;

		search.source = source;
		for (uint32_t id = btf_first_id(btf); id < btf__type_cnt(btf); id++) {
			uint32_t composite = named_composite(btf, id);

			search.owner = btf__type_by_id(btf, id);
			if (composite && matches_any(btf_name(btf, search.owner), patterns))
				search_members(&search, btf__type_by_id(btf, composite), 0);
		}
	}
	text_free(&search.path);
	return search.found;
}
