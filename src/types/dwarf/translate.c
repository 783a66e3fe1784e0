/* Translates a unit. If two types share a name, it numbers them and repeats the pass. */
#include "types/dwarf/translate.h"

/* With the number of pointers that had been followed when the type was begun. */
#define UNFINISHED (UINT32_C(1) << 31)

struct memo_slot {
	const void *die;
	uint32_t node;
};

bool language_is_c(uint32_t language)
{
	enum {
		LANGUAGE_C17 = 0x2c,
		LANGUAGE_C23 = 0x3e
	};

	return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
	       language == DW_LANG_C11 || language == LANGUAGE_C17 || language == LANGUAGE_C23;
}

static bool language_is_cplusplus(uint32_t language)
{
	enum {
		LANGUAGE_17 = 0x2a,
		LANGUAGE_20 = 0x2b,
		LANGUAGE_23 = 0x3a
	};

	return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
	       language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
	       language == LANGUAGE_17 || language == LANGUAGE_20 || language == LANGUAGE_23;
}

bool language_is_known(uint32_t language)
{
	return language_is_c(language) || language_is_cplusplus(language) ||
	       language == DW_LANG_Rust;
}

struct record_mark record_begin(struct dwarf_translator *translator, uint32_t name,
				uint32_t size_or_type)
{
	struct record_mark mark = { translator->words.count, translator->notes.count };

	vec_push(&translator->words, name);
	vec_push(&translator->words, 0);
	vec_push(&translator->words, size_or_type);
	return mark;
}

uint32_t record_end(struct dwarf_translator *translator, struct record_mark mark, uint32_t info)
{
	for (size_t i = mark.notes; i < translator->notes.count; i++) {
		vec_push(&translator->words, translator->notes.items[i].component);
		vec_push(&translator->words, translator->notes.items[i].text);
	}

	uint32_t *words = translator->words.items + mark.words;
	size_t count = translator->words.count - mark.words;

	words[1] = info;
	translator->words.count = mark.words;
	translator->notes.count = mark.notes;
	return pool_add(&translator->graph.nodes, words, count * sizeof(*words));
}

static const void *key_of(struct die_ref ref)
{
	return ref.unit->contents.bytes + ref.offset;
}

static struct memo_slot *memo_find(const struct dwarf_translator *translator, const void *die)
{
	/* DIEs near each other are wanted together, so the hash keeps them near. */
	uintptr_t address = (uintptr_t)die;

	for (size_t at = (address >> 9) * 0x9e3779b1U + (address >> 2);; at++) {
		struct memo_slot *slot = &translator->memo[at & (translator->memo_size - 1)];

		if (!slot->die || slot->die == die)
			return slot;
	}
}

static void memo_resize(struct dwarf_translator *translator, size_t size)
{
	AUTO_FREE struct memo_slot *old = translator->memo;
	size_t old_size = translator->memo_used ? translator->memo_size : 0;

	translator->memo = xcalloc(size, sizeof(*old));
	translator->memo_size = size;
	for (size_t i = 0; i < old_size; i++) {
		if (old[i].die)
			*memo_find(translator, old[i].die) = old[i];
	}
}

/* Some languages let a type point to itself without a named struct on the way. */
static uint32_t break_cycle(struct dwarf_translator *translator, struct die_ref ref,
			    uint32_t pointers)
{
	if (pointers == translator->pointers)
		fault_at(ref, "the type contains itself");
	return omit(translator, OMIT_TYPE);
}

uint32_t node_at(struct dwarf_translator *translator, struct die_ref ref)
{
	if (!ref.unit)
		return 0;
	if (translator->memo_used * 2 >= translator->memo_size)
		memo_resize(translator, translator->memo_size * 2);

	struct memo_slot *slot = memo_find(translator, key_of(ref));

	if (slot->die && slot->node & UNFINISHED)
		return break_cycle(translator, ref, slot->node & ~UNFINISHED);
	if (slot->die)
		return slot->node;
	*slot = (struct memo_slot){ key_of(ref), UNFINISHED | translator->pointers };
	translator->memo_used++;

	struct die die;

	if (++translator->depth > TYPE_DEPTH_LIMIT)
		fault_at(ref, "types are nested more than %d deep", TYPE_DEPTH_LIMIT);
	die_read(ref, &die);

	uint32_t node = node_of_die(translator, &die);

	translator->depth--;
	return memo_find(translator, key_of(ref))->node = node;
}

uint32_t node_of_type(struct dwarf_translator *translator, const struct die *die)
{
	return node_at(translator, die_reference(die, AT_TYPE));
}

uint32_t node_of_tag(struct dwarf_translator *translator, const struct die *die, uint32_t name)
{
	const void *key = key_of(die->ref);
	uintptr_t serial = (uintptr_t)map_get(&translator->serials, &key, sizeof(key));
	unsigned kind = die->tag == DW_TAG_union_type         ? BTF_KIND_UNION
			: die->tag == DW_TAG_enumeration_type ? BTF_KIND_ENUM
							      : BTF_KIND_STRUCT;
	struct record_mark mark = record_begin(translator, name, kind | serial << TAG_SERIAL_SHIFT);
	uint32_t tag = record_end(translator, mark, btf_info(BTF_KIND_FWD, 0, false));

	if (!die_number(die, AT_DECLARATION))
		vec_push(&translator->definitions, { die->ref, tag });
	return tag;
}

static void define_waiting(struct dwarf_translator *translator)
{
	for (; translator->defined < translator->definitions.count; translator->defined++) {
		struct pending_definition waiting =
			translator->definitions.items[translator->defined];
		uint32_t name = graph_node(&translator->graph, waiting.tag)->name_off;
		struct die die;

		die_read(waiting.ref, &die);

		uint32_t body = die.tag ? node_of_body(translator, &die, name) : 0;

		translator->definitions.items[translator->defined].body = body;
		if (body)
			vec_push(&translator->roots, { waiting.tag, body });
	}
}

static void translate_ref(struct dwarf_translator *translator, struct die_ref ref, uint32_t tag)
{
	struct die die;
	uint32_t node;

	if (tag == DW_TAG_subprogram || tag == DW_TAG_variable) {
		die_read(ref, &die);
		node = tag == DW_TAG_variable ? node_of_variable(translator, &die)
					      : node_of_function(translator, &die);
	} else {
		node = node_at(translator, ref);
	}
	if (node && !btf_is_fwd(graph_node(&translator->graph, node)))
		vec_push(&translator->roots, { .id = node });
}

static void translate_root_dies(struct dwarf_translator *translator, const root_die_list *root_dies)
{
	vec_for_each(root, root_dies) {
		translate_ref(translator, root->ref, root->tag);
		define_waiting(translator);
	}
}

static void give_serial(struct dwarf_translator *translator,
			const struct pending_definition *definition, struct map *by_body)
{
	const uint32_t class[] = { definition->tag, definition->body };
	void **serial = map_slot(by_body, class, sizeof(class));
	const void *key = key_of(definition->ref);

	if (!*serial)
		*serial = (void *)(uintptr_t)++translator->last_serial;
	*map_slot(&translator->serials, &key, sizeof(key)) = *serial;
}

/* The first definition keeps the tag. Returns whether any other differs from it. */
static bool separate_duplicate_names(struct dwarf_translator *translator, size_t outer_count)
{
	CLEANUP(map_free) struct map by_body = { 0 };

	while (translator->bodies.count <= pool_count(&translator->graph.nodes))
		vec_push(&translator->bodies, 0);
	vec_for_each(definition, &translator->definitions) {
		uint32_t *first = &translator->bodies.items[definition->tag];

		*first = *first ?: definition->body;
		if (!definition->body || *first == definition->body)
			continue;
		give_serial(translator, definition, &by_body);
		translator->has_duplicate_names |=
			definition < translator->definitions.items + outer_count;
	}
	vec_for_each(definition, &translator->definitions)
		translator->bodies.items[definition->tag] = 0;
	return by_body.entries.count;
}

static void translate_chosen(struct dwarf_translator *translator)
{
	struct omissions before = translator->omitted;
	size_t outer_count;

	do {
		translator->omitted = before;
		translator->roots.count = translator->definitions.count = translator->defined = 0;
		translator->memo_used = 0;
		memo_resize(translator, next_power_of_two(16 + 4 * translator->outer.count));
		translate_root_dies(translator, &translator->outer);
		outer_count = translator->definitions.count;
		translate_root_dies(translator, &translator->inner);
	} while (!translator->reader.error && separate_duplicate_names(translator, outer_count));
}

static bool is_root_die(const struct dwarf_translator *translator, uint32_t tag)
{
	switch (tag) {
	case DW_TAG_base_type:
	case DW_TAG_typedef:
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type:
		return true;
	case DW_TAG_subprogram:
		return translator->options->functions;
	case DW_TAG_variable:
		return translator->options->variables != VARIABLES_NONE;
	default:
		return false;
	}
}

typedef VEC(struct dwarf_unit *) unit_list;

static void add_import(struct die_ref ref, unit_list *units)
{
	struct die import;

	die_read(ref, &import);

	struct dwarf_unit *unit = die_reference(&import, AT_ORIGIN).unit;

	if (unit && unit->tag == DW_TAG_partial_unit && !unit->imported) {
		unit->imported = true;
		vec_push(units, unit);
	}
}

static void choose_root_dies(struct dwarf_translator *translator, struct dwarf_unit *unit,
			     unit_list *imports)
{
	uint32_t function_depth = UINT32_MAX;

	for (struct die_walk walk = die_walk_unit(unit); die_walk_next(&walk);) {
		if (walk.depth <= function_depth)
			function_depth = walk.tag == DW_TAG_subprogram ? walk.depth : UINT32_MAX;
		if (walk.tag == DW_TAG_imported_unit)
			add_import(walk.ref, imports);
		if (!is_root_die(translator, walk.tag))
			continue;

		root_die_list *list =
			walk.depth > function_depth ? &translator->inner : &translator->outer;

		vec_push(list, { walk.ref, walk.tag });
		translator->has_types |=
			walk.tag != DW_TAG_subprogram && walk.tag != DW_TAG_variable;
	}
}

static bool wants_language(struct dwarf_translator *translator, uint32_t language)
{
	if (language == DW_LANG_Mips_Assembler)
		return translator->options->all_descriptions;
	if ((language == DW_LANG_Rust && translator->options->no_rust) ||
	    (language_is_cplusplus(language) && translator->options->no_cplusplus))
		return false;
	if (!language_is_known(language))
		omit(translator, OMIT_UNIT);
	return language_is_known(language);
}

static void begin(struct dwarf_translator *translator)
{
	translator->outer.count = translator->inner.count = translator->last_serial = 0;
	translator->has_types = translator->has_duplicate_names = false;
	translator->omitted = (struct omissions){ 0 };
	map_free(&translator->serials);
}

struct error *translate_units(struct dwarf_translator *translator, struct unit_header **headers,
			      size_t count)
{
	AUTO_VEC unit_list units = { 0 };

	begin(translator);
	for (size_t i = 0; i < count; i++) {
		struct dwarf_unit *unit = unit_load_full(&translator->reader, headers[i]);

		if (!unit || unit->tag == DW_TAG_partial_unit ||
		    !wants_language(translator, unit->language))
			continue;
		translator->language = unit->language;
		vec_push(&units, unit);
	}
	for (size_t i = 0; i < units.count; i++)
		choose_root_dies(translator, units.items[i], &units);
	translate_chosen(translator);
	return die_reader_end(&translator->reader);
}

struct error *translate_die(struct dwarf_translator *translator, struct unit_header *header,
			    uint32_t offset, uint32_t language)
{
	struct die die;

	begin(translator);
	die_read((struct die_ref){ unit_load_full(&translator->reader, header), offset }, &die);
	translator->language = language;
	translator->has_types = true;
	if (die.tag)
		vec_push(&translator->outer, { die.ref, die.tag });
	translate_chosen(translator);
	return die_reader_end(&translator->reader);
}

void translator_free(struct dwarf_translator *translator)
{
	graph_free(&translator->graph);
	vec_free(&translator->outer);
	vec_free(&translator->inner);
	map_free(&translator->serials);
	free(TAKE(translator->memo));
	vec_free(&translator->definitions);
	vec_free(&translator->roots);
	vec_free(&translator->words);
	vec_free(&translator->notes);
	vec_free(&translator->fields);
	vec_free(&translator->bodies);
}
