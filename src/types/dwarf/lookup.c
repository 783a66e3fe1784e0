#include "types/dwarf/lookup.h"

#include "types/btf/spell.h"
#include "types/dwarf/translate.h"

struct index_entry {
	struct unit_header *header;
	uint32_t offset, language;
};

/* Of functions by address, or of types by name. The first to have a key keeps it. */
struct index {
	bool of_types;
	struct pool keys;
	VEC(struct index_entry) listings; /* by key */
	size_t units_read;
};

struct dwarf_lookup {
	struct dwarf_file *file;
	struct index functions, types;
	uint32_t language; /* for dwz's partial units, which name none */
};

static void index_free(struct index *index)
{
	pool_free(&index->keys);
	vec_free(&index->listings);
}

static void add_key(struct index *index, const void *key, size_t size, struct index_entry listing)
{
	if (pool_add(&index->keys, key, size) > index->listings.count)
		vec_push(&index->listings, listing);
}

static void add_name(struct index *index, const char *prefix, const char *name,
		     struct index_entry listing)
{
	AUTO_FREE char *made = is_c_identifier(name) ? NULL : c_identifier(name);
	AUTO_FREE char *key = xasprintf("%s%s", prefix, made ?: name);

	add_key(index, key, strlen(key), listing);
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

static void list_enumerators(struct index *index, const struct die *type,
			     struct index_entry listing)
{
	struct die child;

	for (entry_first_child(type, &child); child.tag; entry_next_sibling(&child)) {
		if (child.tag == DW_TAG_enumerator)
			add_name(index, "enumerator ", entry_string(&child, AT_NAME), listing);
	}
}

static void list_type(struct index *index, const struct die *entry, struct index_entry listing)
{
	const char *prefix = prefix_of(entry->tag);

	if (!prefix || entry_has(entry, AT_DECLARATION))
		return;
	if (entry->tag == DW_TAG_enumeration_type)
		list_enumerators(index, entry, listing);

	const char *names[] = { qualified_name(entry, listing.language),
				entry_string(entry, AT_NAME) };
	bool is_c = language_is_c(listing.language);

	for (size_t i = 0; i < (is_c ? 1 : ARRAY_SIZE(names)) && *names[i]; i++) {
		add_name(index, prefix, names[i], listing);
		if (!is_c)
			add_name(index, "", names[i], listing);
	}
}

static struct error *read_unit(struct dwarf_lookup *lookup, struct index *index,
			       struct unit_header *header)
{
	struct die_reader reading = { 0 };
	struct dwarf_unit *unit = unit_load_full(&reading, header);
	struct die entry;
	uint64_t address;

	if (!unit || !language_is_known(unit->language ?: lookup->language))
		return reading_end(&reading);
	for (struct die_walk walk = walk_unit(unit); walk_next(&walk);) {
		struct index_entry listing = { header, walk.place.offset,
					       unit->language ?: lookup->language };

		if (index->of_types ? !prefix_of(walk.tag) : walk.tag != DW_TAG_subprogram)
			continue;
		entry_read(walk.place, &entry);
		if (index->of_types)
			list_type(index, &entry, listing);
		else if (entry_code_address(&entry, &address))
			add_key(index, &address, sizeof(address), listing);
	}
	return reading_end(&reading);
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

	return id ? index->listings.items[id - 1] : (struct index_entry){ 0 };
}

static struct error *find(struct dwarf_lookup *lookup, struct index *index, const void *key,
			  size_t size, struct index_entry *listing)
{
	for (;; index->units_read++) {
		struct unit_header *header = unit_numbered(lookup->file, index->units_read);

		*listing = listed(index, key, size);
		if (listing->header || !header)
			return NULL;
		TRY(read_unit(lookup, index, header));
	}
}

static struct error *convert(struct dwarf_lookup *lookup, struct index_entry listing,
			     struct converted *converted)
{
	static const struct convert_options options = { .no_declaration_tags = true,
							.no_type_tags = true };
	CLEANUP(translator_free) struct dwarf_translator translator = { &options };
	struct emission emission = { &options, lookup->file->elf, &translator.omitted };

	*converted = (struct converted){ .is_c = language_is_c(listing.language) };
	if (!listing.header)
		return NULL;
	TRY(translate_entry(&translator, listing.header, listing.offset, listing.language));
	if (!translator.roots.count)
		return NULL;
	TRY(graph_bind(&translator.graph, &translator.roots, 1));
	TRY(graph_emit(&translator.graph, &translator.roots, 1, &emission, &converted->btf));
	converted->id = emission.first_root;
	return NULL;
}

struct error *dwarf_lookup_function(struct dwarf_lookup *lookup, uint64_t address,
				    struct converted *function)
{
	struct index_entry listing;

	TRY(find(lookup, &lookup->functions, &address, sizeof(address), &listing));
	return convert(lookup, listing, function);
}

struct error *dwarf_lookup_type(struct dwarf_lookup *lookup, const char *name, uint64_t near,
				struct converted *type)
{
	CLEANUP(index_free) struct index local = { .of_types = true };
	struct index_entry listing = { 0 };

	if (near)
		TRY(find(lookup, &lookup->functions, &near, sizeof(near), &listing));
	if (listing.header)
		TRY(read_unit(lookup, &local, listing.header));
	listing = listed(&local, name, strlen(name));
	if (!listing.header)
		TRY(find(lookup, &lookup->types, name, strlen(name), &listing));
	return convert(lookup, listing, type);
}

static struct error *find_language(struct dwarf_lookup *lookup)
{
	struct die_reader reading = { 0 };
	const struct dwarf_unit *unit = NULL;

	vec_for_each(header, &lookup->file->units) {
		unit = unit_load(&reading, header);
		if (!unit || unit->tag != DW_TAG_partial_unit)
			break;
	}
	lookup->language = unit && language_is_known(unit->language) ? unit->language : DW_LANG_C;
	return reading_end(&reading);
}

struct error *dwarf_lookup_open(struct elf_file *elf, struct dwarf_lookup **lookup)
{
	struct dwarf_lookup *opened = xcalloc(1, sizeof(*opened));
	struct error *error = dwarf_file_open(elf, &opened->file) ?: find_language(opened);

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
