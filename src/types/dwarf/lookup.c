#include "types/dwarf/lookup.h"

#include "elf/debug_info.h"
#include "types/btf/spell.h"
#include "types/dwarf/translate.h"

struct index_entry {
	struct unit_header *header;
	uint32_t offset, language;
};

/* Functions by address, or types by name. The first DIE with a key wins. */
struct index {
	bool of_types;
	struct pool keys;
	VEC(struct index_entry) entries; /* by key */
	size_t units_read;
};

struct dwarf_lookup {
	struct elf_file *elf;
	struct dwarf_file *file;
	struct index functions, types;
	uint32_t language; /* for dwz's partial units, which name none */
};

static void index_free(struct index *index)
{
	pool_free(&index->keys);
	vec_free(&index->entries);
}

static void add_key(struct index *index, const void *key, size_t size, struct index_entry entry)
{
	if (pool_add(&index->keys, key, size) > index->entries.count)
		vec_push(&index->entries, entry);
}

static void add_name(struct index *index, const char *prefix, const char *name,
		     struct index_entry entry)
{
	AUTO_FREE char *made = is_c_identifier(name) ? NULL : c_identifier(name);
	AUTO_FREE char *key = xasprintf("%s%s", prefix, made ?: name);

	add_key(index, key, strlen(key), entry);
}

/* NULL for what is no type with a name of its own. */
static const char *prefix_of(uint32_t tag)
{
	switch (tag) {
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
		return "struct ";
	case DW_TAG_union_type:
		return "union ";
	case DW_TAG_enumeration_type:
		return "enum ";
	case DW_TAG_typedef:
		return "";
	default:
		return NULL;
	}
}

static void list_enumerators(struct index *index, const struct die *type, struct index_entry entry)
{
	struct die child;

	for (die_first_child(type, &child); child.tag; die_next_sibling(&child)) {
		if (child.tag == DW_TAG_enumerator)
			add_name(index, "enumerator ", die_string(&child, AT_NAME), entry);
	}
}

static void list_type(struct index *index, const struct die *die, struct index_entry entry)
{
	const char *prefix = prefix_of(die->tag);

	if (!prefix || die_has(die, AT_DECLARATION))
		return;
	if (die->tag == DW_TAG_enumeration_type)
		list_enumerators(index, die, entry);

	const char *names[] = { qualified_name(die, entry.language), die_string(die, AT_NAME) };
	bool is_c = language_is_c(entry.language);

	for (size_t i = 0; i < (is_c ? 1 : ARRAY_SIZE(names)) && *names[i]; i++) {
		add_name(index, prefix, names[i], entry);
		if (!is_c)
			add_name(index, "", names[i], entry);
	}
}

static struct error *read_unit(struct dwarf_lookup *lookup, struct index *index,
			       struct unit_header *header)
{
	struct die_reader reader = { 0 };
	struct dwarf_unit *unit = unit_load_full(&reader, header);
	struct die die;
	uint64_t address;

	/* A Go function's prototype is not C's: see flow/go_signature.h. */
	if (!unit ||
	    (unit->language == DW_LANG_Go ? !index->of_types
					  : !language_is_known(unit->language ?: lookup->language)))
		return die_reader_end(&reader);
	for (struct die_walk walk = die_walk_unit(unit); die_walk_next(&walk);) {
		struct index_entry entry = { header, walk.ref.offset,
					     unit->language ?: lookup->language };

		if (index->of_types ? !prefix_of(walk.tag) : walk.tag != DW_TAG_subprogram)
			continue;
		die_read(walk.ref, &die);
		if (index->of_types)
			list_type(index, &die, entry);
		else if (die_code_address(&die, &address))
			add_key(index, &address, sizeof(address), entry);
	}
	return die_reader_end(&reader);
}

/* The file's own units, then its supplement's, then NULL. */
static struct unit_header *unit_numbered(const struct dwarf_file *file, size_t number)
{
	if (!file)
		return NULL;
	return number < file->units.count
		       ? &file->units.items[number]
		       : unit_numbered(file->supplement, number - file->units.count);
}

static struct index_entry listed(const struct index *index, const void *key, size_t size)
{
	uint32_t id = pool_find(&index->keys, key, size);

	return id ? index->entries.items[id - 1] : (struct index_entry){ 0 };
}

static struct error *find(struct dwarf_lookup *lookup, struct index *index, const void *key,
			  size_t size, struct index_entry *entry)
{
	for (;; index->units_read++) {
		struct unit_header *header = unit_numbered(lookup->file, index->units_read);

		*entry = listed(index, key, size);
		if (entry->header || !header)
			return NULL;
		TRY(read_unit(lookup, index, header));
	}
}

static struct error *convert(struct dwarf_lookup *lookup, struct index_entry entry,
			     struct converted_type *converted)
{
	static const struct convert_options options = { .no_declaration_tags = true,
							.no_type_tags = true };
	CLEANUP(translator_free) struct dwarf_translator translator = { &options };
	struct btf_emission emission = { &options, lookup->file->elf, &translator.omitted };

	*converted = (struct converted_type){ .is_c = language_is_c(entry.language) };
	if (!entry.header)
		return NULL;
	TRY(translate_die(&translator, entry.header, entry.offset, entry.language));
	if (!translator.roots.count)
		return NULL;
	TRY(graph_bind(&translator.graph, &translator.roots, 1));
	TRY(graph_emit(&translator.graph, &translator.roots, 1, &emission, &converted->btf));
	converted->id = emission.first_root;
	return NULL;
}

struct error *dwarf_lookup_function(struct dwarf_lookup *lookup, uint64_t address,
				    struct converted_type *function)
{
	struct index_entry entry;

	TRY(find(lookup, &lookup->functions, &address, sizeof(address), &entry));
	return convert(lookup, entry, function);
}

struct error *dwarf_lookup_type(struct dwarf_lookup *lookup, const char *name, uint64_t near,
				struct converted_type *type)
{
	CLEANUP(index_free) struct index local = { .of_types = true };
	struct index_entry entry = { 0 };

	if (near)
		TRY(find(lookup, &lookup->functions, &near, sizeof(near), &entry));
	if (entry.header)
		TRY(read_unit(lookup, &local, entry.header));
	entry = listed(&local, name, strlen(name));
	if (!entry.header)
		TRY(find(lookup, &lookup->types, name, strlen(name), &entry));
	return convert(lookup, entry, type);
}

struct error *dwarf_lookup_die(struct dwarf_lookup *lookup, Dwarf_Die *die,
			       struct converted_type *type)
{
	struct index_entry entry = { .offset = dwarf_cuoffset(die) };
	uint64_t signature = 0;
	uint8_t kind = 0;
	Dwarf *own;
	Dwarf_Die unit;

	TRY(elf_file_dwarf(lookup->elf, &own));
	dwarf_cu_info(die->cu, NULL, &kind, &unit, NULL, &signature, NULL, NULL);

	const struct dwarf_file *file =
		dwarf_cu_getdwarf(die->cu) == own ? lookup->file : lookup->file->supplement;
	int language = dwarf_srclang(&unit);

	if (file)
		entry.header = kind == DW_UT_type ? dwarf_file_unit_signed(file, signature)
						  : dwarf_file_unit_at(file, dwarf_dieoffset(die));
	entry.language = language > 0 ? (uint32_t)language : lookup->language;
	return convert(lookup, entry, type);
}

static struct error *find_language(struct dwarf_lookup *lookup)
{
	struct die_reader reader = { 0 };
	const struct dwarf_unit *unit = NULL;

	vec_for_each(header, &lookup->file->units) {
		unit = unit_load(&reader, header);
		if (!unit || unit->tag != DW_TAG_partial_unit)
			break;
	}
	lookup->language = unit && language_is_known(unit->language) ? unit->language : DW_LANG_C;
	return die_reader_end(&reader);
}

struct error *dwarf_lookup_open(struct elf_file *elf, struct dwarf_lookup **lookup)
{
	struct dwarf_lookup *opened = xcalloc(1, sizeof(*opened));
	struct error *error = dwarf_file_open(elf, &opened->file) ?: find_language(opened);

	opened->elf = elf;
	opened->types.of_types = true;
	if (error)
		dwarf_lookup_close(opened);
	else
		*lookup = opened;
	return error;
}

void dwarf_lookup_close(struct dwarf_lookup *lookup)
{
	if (!lookup)
		return;
	index_free(&lookup->functions);
	index_free(&lookup->types);
	dwarf_file_close(lookup->file);
	free(lookup);
}
