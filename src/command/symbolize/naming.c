#include "command/symbolize/naming.h"

#include "command/symbolize/link_address.h"
#include "elf/debug_info.h"
#include "elf/source.h"
#include "elf/symbols.h"

/* The locations that one file could improve. Each process may have its own mapping of it. */
struct wanted_file {
	const struct pprof_mapping *mapping; /* the first */
	VEC(struct pprof_location *) locations;
};

/* Scripts and generated code are in no ELF file, and a line that is there already is kept. */
static bool could_improve(const struct pprof_location *location)
{
	if (!location->mapping || location->kind == PROFILE_JIT || location->kind == PROFILE_SCRIPT)
		return false;
	if (!pprof_location_has_name(location))
		return strcmp(location->mapping->path, "[jit]");
	return location->address && *location->mapping->build_id && location->lines.count == 1 &&
	       !location->lines.items->number;
}

static void list_wanted_files(struct pprof_file *profile, struct map *wanted_files)
{
	struct arena *arena = &profile->arena;
	AUTO_FREE struct wanted_file **by_mapping =
		xcalloc(profile->mappings.count + 1, sizeof(void *));

	vec_for_each(each, &profile->locations) {
		const struct pprof_mapping *mapping = (*each)->mapping;

		if (!could_improve(*each))
			continue;
		if (!by_mapping[mapping->index]) {
			const char *key = *mapping->build_id ? mapping->build_id : mapping->path;
			void **slot = map_slot(wanted_files, key, strlen(key));

			*slot = *slot ?: ARENA_NEW(arena, struct wanted_file, mapping);
			by_mapping[mapping->index] = *slot;
		}
		vec_push_in(arena, &by_mapping[mapping->index]->locations, *each);
	}
}

static void add_line(struct pprof_file *profile, struct pprof_location *location,
		     const char *symbol, const struct source_frame *source)
{
	AUTO_FREE char *plain = demangle(symbol, false);

	pprof_add_line(profile, location, plain ?: symbol, symbol, source->path, source->line);
}

/* Whether the symbol, or another at its address, has this name. */
static bool has_alias(const struct symbol_table *table, const struct symbol *symbol,
		      const char *name)
{
	for (const struct symbol *alias = symbol;
	     alias < table->symbols.items + table->symbols.count &&
	     alias->address == symbol->address;
	     alias++) {
		if (!strcmp(alias->name, name))
			return true;
	}
	return false;
}

/*
 * A name that was recorded stays. The kernel lays out and patches its own code, so there that name
 * must also confirm that the address leads to the right function.
 */
static void name_location(struct pprof_file *profile, struct pprof_location *location,
			  struct elf_file *file, uint64_t address)
{
	struct source_frame source[SOURCE_FRAMES_MAX] = { 0 };
	size_t count = elf_file_source_at(file, address, source), outermost = MAX(count, 1) - 1;
	const struct symbol *symbol = symbol_at(elf_file_symbols(file), address);
	const char *name = symbol ? symbol->name : source[outermost].function;

	if (pprof_location_has_name(location)) {
		name = location->lines.items->function->name;
		if (!count || (elf_file_is_kernel(file) &&
			       !(symbol && has_alias(elf_file_symbols(file), symbol, name))))
			return;
	}
	for (size_t i = 0; name && i <= outermost; i++)
		add_line(profile, location,
			 i < outermost && source[i].function ? source[i].function : name,
			 &source[i]);
}

/* Finding a function's DWARF is slow, unless it was the last one found. */
static int compare_locations(const void *left, const void *right)
{
	const struct pprof_location *a = *(void *const *)left, *b = *(void *const *)right;

	if (a->mapping != b->mapping)
		return a->mapping->index < b->mapping->index ? -1 : 1;
	return (a->address > b->address) - (a->address < b->address);
}

static void name_from_file(struct pprof_file *profile, struct wanted_file *wanted,
			   struct elf_file *file)
{
	AUTO_VEC mapped_range_list ranges = { 0 };
	const struct pprof_mapping *mapping = NULL;
	uint64_t address;

	vec_sort(&wanted->locations, compare_locations);
	vec_for_each(each, &wanted->locations) {
		struct pprof_location *location = *each;

		if (location->mapping != mapping) {
			mapping = location->mapping;
			vec_free(&ranges);
			ranges = mapped_ranges_of(file, mapping);
		}
		if (location->address && link_address(&ranges, location->address, &address))
			name_location(profile, location, file, address);
	}
}

static bool has_dwarf(struct elf_file *file)
{
	Dwarf *dwarf;
	struct error *error = elf_file_dwarf(file, &dwarf);

	error_free(error);
	return !error;
}

/* `file` is NULL if none was found. */
static void tell_what_is_missing(const struct wanted_file *wanted, struct elf_file *file)
{
	const char *path = *wanted->mapping->path ? wanted->mapping->path : "a mapping";
	const char *id = wanted->mapping->build_id;
	size_t unnamed = 0;

	vec_for_each(location, &wanted->locations)
		unnamed += !pprof_location_has_name(*location);

	size_t count = unnamed ?: wanted->locations.count;
	AUTO_FREE char *loss =
		xasprintf("%zu address%s no %s", count, count == 1 ? " has" : "es have",
			  unnamed ? "name" : "source line");

	if (!*id)
		notice("the profile has no build ID for %s, so %s", path, loss);
	else if (!file)
		notice("found no file with build ID %s (%s), so %s", id, path, loss);
	else if (!has_dwarf(file))
		notice("found no DWARF with build ID %s, only %s, so %s", id, file->path, loss);
	else if (unnamed)
		notice("%s does not describe all of its code, so %s", file->path, loss);
}

void name_locations(struct pprof_file *profile, struct debug_files *files)
{
	CLEANUP(map_free) struct map wanted_files = { 0 };

	list_wanted_files(profile, &wanted_files);
	map_for_each(entry, &wanted_files) {
		struct wanted_file *wanted = entry->value;
		struct build_id id;
		AUTO_ELF_FILE struct elf_file *file =
			build_id_parse(wanted->mapping->build_id, &id)
				? debug_files_find(files, &id, wanted->mapping->path)
				: NULL;

		if (file)
			name_from_file(profile, wanted, file);
		tell_what_is_missing(wanted, file);
	}
}
