/* Loads units, and finds the other half of a split one. */
#include "types/dwarf/die.h"

static void read_root(struct dwarf_unit *unit, struct die *root)
{
	die_read((struct die_ref){ unit, unit->header->root }, root);
}

/* A split unit has no attributes for its tables: they begin right after their headers. */
static void find_tables(struct dwarf_unit *unit, const struct die *root)
{
	const struct unit_header *header = unit->header;
	unsigned length_size = header->offset_size == 8 ? 12 : 4;

	unit->strings_base = header->strings_offset + (header->version < 5 ? 0 : length_size + 4);
	unit->ranges_base = header->ranges_offset + length_size + 8;
	if (die_has(root, AT_STRINGS_BASE))
		unit->strings_base = die_number(root, AT_STRINGS_BASE);
	if (die_has(root, AT_RANGES_BASE))
		unit->ranges_base = die_number(root, AT_RANGES_BASE);
	unit->addresses_base = die_number(root, AT_ADDRESSES_BASE);
	unit->split_ranges_base = die_number(root, AT_SPLIT_RANGES_BASE);
}

struct dwarf_unit *unit_load(struct die_reader *reader, struct unit_header *header)
{
	void **slot = map_slot(&reader->units, &header, sizeof(header));
	struct die root;

	if (*slot || reader->error)
		return reader->error ? NULL : *slot;

	struct dwarf_unit *unit = *slot =
		ARENA_NEW(&reader->arena, struct dwarf_unit, reader, header, header->section->file);

	if (die_reader_fail(reader, unit_header_read(header, &reader->arena, &unit->contents)))
		return NULL;
	unit->abbrevs = abbrev_table_load(unit);
	if (!unit->abbrevs)
		return NULL;
	read_root(unit, &root);
	unit->tag = root.tag;
	unit->language = die_number(&root, AT_LANGUAGE);
	find_tables(unit, &root);
	if (die_has(&root, AT_LOW_PC) && header->kind != DW_UT_split_compile)
		die_code_address(&root, &unit->base_address);
	return reader->error ? NULL : unit;
}

static uint64_t split_id(struct dwarf_unit *unit)
{
	struct die root;

	read_root(unit, &root);
	return unit->header->version < 5 ? die_number(&root, AT_SPLIT_ID) : unit->header->signature;
}

static struct dwarf_unit *load_split(struct dwarf_unit *skeleton, const struct die *root)
{
	struct die_reader *reader = skeleton->reader;
	const struct dwarf_file *package = skeleton->file->package;
	uint64_t id = split_id(skeleton);
	struct unit_header *packaged = package ? dwarf_file_unit_signed(package, id) : NULL;

	if (packaged)
		return unit_load(reader, packaged);

	const char *directory = die_string(root, AT_DIRECTORY);
	const char *name = die_string(root, AT_SPLIT_NAME);

	if (die_reader_fail(reader, dwarf_file_open_split(skeleton->file, directory, name,
							  &reader->split_file)))
		return NULL;
	vec_for_each(header, &reader->split_file->units) {
		struct dwarf_unit *unit =
			header->kind == DW_UT_type ? NULL : unit_load(reader, header);

		if (unit && split_id(unit) == id)
			return unit;
	}
	die_reader_fail(reader,
			error_new("%s is from another build than %s", reader->split_file->elf->path,
				  skeleton->file->elf->path));
	return NULL;
}

struct dwarf_unit *unit_load_full(struct die_reader *reader, struct unit_header *header)
{
	struct dwarf_unit *unit = unit_load(reader, header);
	struct die root;

	if (!unit)
		return NULL;
	read_root(unit, &root);
	if (!die_has(&root, AT_SPLIT_NAME))
		return unit;

	struct dwarf_unit *split = load_split(unit, &root);

	if (split)
		split->skeleton = unit;
	return split;
}
