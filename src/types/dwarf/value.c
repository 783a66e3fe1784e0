/* Gives attribute values their meaning, which for many lies in another section or file. */
#include "types/dwarf/entry.h"

#include <inttypes.h>

bool entry_is_number(const struct die *entry, enum attribute attribute)
{
	switch (entry_has(entry, attribute) ? entry->forms[attribute] : 0) {
	case DW_FORM_data1:
	case DW_FORM_data2:
	case DW_FORM_data4:
	case DW_FORM_data8:
	case DW_FORM_sdata:
	case DW_FORM_udata:
	case DW_FORM_implicit_const:
	case DW_FORM_flag:
	case DW_FORM_flag_present:
	case DW_FORM_sec_offset:
		return true;
	default:
		return false;
	}
}

/* The forms of a fixed size have no sign, and compilers use them only for what is not negative. */
bool entry_is_negative(const struct die *entry, enum attribute attribute)
{
	return (int64_t)entry_number(entry, attribute) < 0 &&
	       (entry->forms[attribute] == DW_FORM_sdata ||
		entry->forms[attribute] == DW_FORM_implicit_const);
}

uint64_t entry_number(const struct die *entry, enum attribute attribute)
{
	return entry_is_number(entry, attribute) ? entry->values[attribute] : 0;
}

static struct reader seek(const struct dwarf_section *section, uint64_t offset)
{
	struct reader reader = section->contents;

	reader_seek(&reader, offset);
	return reader;
}

static void fault_outside(const struct die *entry, const struct dwarf_section *section,
			  uint64_t offset)
{
	fault_at(entry->place, "the entry refers to %s+%#" PRIx64 ", which is out of bounds",
		 section->name, offset);
}

static uint64_t table_item(const struct die *entry, const struct dwarf_section *section,
			   uint64_t base, uint64_t index, unsigned size)
{
	struct reader reader = seek(section, base + index * size);
	uint64_t item = reader_unsigned(&reader, size);

	if (reader.failed)
		fault_outside(entry, section, base + index * size);
	return item;
}

static const char *string_at(const struct die *entry, const struct dwarf_section *section,
			     uint64_t offset)
{
	const struct reader *strings = &section->contents;

	/* If the section ends as it should, every string in it does. */
	if (offset < strings->size && !strings->bytes[strings->size - 1])
		return (const char *)strings->bytes + offset;
	fault_outside(entry, section, offset);
	return "";
}

static struct dwarf_file *supplement_of(const struct die *entry)
{
	struct dwarf_file *supplement = entry->place.unit->file->supplement;

	if (!supplement)
		fault_at(entry->place,
			 "the entry refers to a supplementary file, but none is named");
	return supplement;
}

const char *entry_string(const struct die *entry, enum attribute attribute)
{
	if (!entry_has(entry, attribute))
		return "";

	const struct dwarf_unit *unit = entry->place.unit;
	const struct dwarf_section *sections = unit->file->sections;
	uint64_t value = entry->values[attribute];
	const struct dwarf_file *supplement;

	switch (entry->forms[attribute]) {
	case DW_FORM_string:
		return (const char *)unit->contents.bytes + value;
	case DW_FORM_strp:
		return string_at(entry, &sections[SECTION_STR], value);
	case DW_FORM_line_strp:
		return string_at(entry, &sections[SECTION_LINE_STR], value);
	case DW_FORM_strx:
	case DW_FORM_strx1 ... DW_FORM_strx4:
	case DW_FORM_GNU_str_index:
		value = table_item(entry, &sections[SECTION_STR_OFFSETS], unit->strings_base, value,
				   unit->header->offset_size);
		return string_at(entry, &sections[SECTION_STR], value);
	case DW_FORM_strp_sup:
	case DW_FORM_GNU_strp_alt:
		supplement = supplement_of(entry);
		return supplement ? string_at(entry, &supplement->sections[SECTION_STR], value)
				  : "";
	default:
		fault_at(entry->place, "a string has form %#x", entry->forms[attribute]);
		return "";
	}
}

static struct die_ref place_in(const struct die *from, struct dwarf_unit *unit, uint64_t offset)
{
	if (unit && offset >= unit->header->root && offset < unit->header->size)
		return (struct die_ref){ unit, offset };
	fault_at(from->place, "a reference leads to no entry");
	return (struct die_ref){ 0 };
}

static struct die_ref place_at_offset(const struct die *from, const struct dwarf_file *file,
				      uint64_t offset)
{
	struct unit_header *header = file ? dwarf_file_unit_at(file, offset) : NULL;

	if (!header)
		return place_in(from, NULL, 0);
	return place_in(from, unit_load(from->place.unit->reading, header),
			offset - header->offset);
}

static struct die_ref place_of_signature(const struct die *from, uint64_t signature)
{
	struct unit_header *header = dwarf_file_unit_signed(from->place.unit->file, signature);

	if (!header) {
		fault_at(from->place, "no type unit has the signature %#" PRIx64, signature);
		return (struct die_ref){ 0 };
	}
	__atomic_store_n(&header->reached, true, __ATOMIC_RELAXED);
	return place_in(from, unit_load(from->place.unit->reading, header), header->type_entry);
}

struct die_ref entry_reference(const struct die *entry, enum attribute attribute)
{
	if (!entry_has(entry, attribute))
		return (struct die_ref){ 0 };

	uint64_t value = entry->values[attribute];

	switch (entry->forms[attribute]) {
	case DW_FORM_ref1 ... DW_FORM_ref_udata:
		return place_in(entry, entry->place.unit, value);
	case DW_FORM_ref_addr:
		return place_at_offset(entry, entry->place.unit->file, value);
	case DW_FORM_ref_sup4:
	case DW_FORM_ref_sup8:
	case DW_FORM_GNU_ref_alt:
		return place_at_offset(entry, supplement_of(entry), value);
	case DW_FORM_ref_sig8:
		return place_of_signature(entry, value);
	default:
		fault_at(entry->place, "a reference has form %#x", entry->forms[attribute]);
		return (struct die_ref){ 0 };
	}
}

static uint64_t indexed_address(const struct die *entry, uint64_t index)
{
	const struct dwarf_unit *unit = entry->place.unit->skeleton ?: entry->place.unit;

	return table_item(entry, &unit->file->sections[SECTION_ADDR], unit->addresses_base, index,
			  unit->header->address_size);
}

/* Compilers list first the part of a function that holds its entry. */
static bool first_old_range(const struct die *entry, uint64_t *address)
{
	const struct dwarf_unit *unit = entry->place.unit;
	const struct dwarf_unit *home = unit->skeleton ?: unit;
	unsigned size = unit->header->address_size;
	uint64_t base = home->base_address;
	struct reader list =
		seek(&home->file->sections[SECTION_RANGES],
		     entry->values[AT_RANGES] + (unit->skeleton ? home->split_ranges_base : 0));

	for (;;) {
		uint64_t start = reader_unsigned(&list, size);
		uint64_t end = reader_unsigned(&list, size);

		*address = base + start;
		if (start != UINT64_MAX >> (64 - 8 * size))
			return start || end;
		base = end;
	}
}

static bool first_range(const struct die *entry, uint64_t *address)
{
	const struct dwarf_unit *unit = entry->place.unit;
	const struct dwarf_section *section = &unit->file->sections[SECTION_RNGLISTS];
	uint64_t base = (unit->skeleton ?: unit)->base_address;
	uint64_t offset = entry->values[AT_RANGES];

	if (entry->forms[AT_RANGES] == DW_FORM_rnglistx)
		offset = unit->ranges_base + table_item(entry, section, unit->ranges_base, offset,
							unit->header->offset_size);
	for (struct reader list = seek(section, offset);;) {
		switch (reader_unsigned(&list, 1)) {
		case DW_RLE_base_addressx:
			base = indexed_address(entry, reader_uleb128(&list));
			break;
		case DW_RLE_base_address:
			base = reader_unsigned(&list, unit->header->address_size);
			break;
		case DW_RLE_startx_endx:
		case DW_RLE_startx_length:
			*address = indexed_address(entry, reader_uleb128(&list));
			return !list.failed;
		case DW_RLE_offset_pair:
			*address = base + reader_uleb128(&list);
			return !list.failed;
		case DW_RLE_start_end:
		case DW_RLE_start_length:
			*address = reader_unsigned(&list, unit->header->address_size);
			return !list.failed;
		default:
			return false;
		}
	}
}

bool entry_code_address(const struct die *entry, uint64_t *address)
{
	if (entry_has(entry, AT_LOW_PC)) {
		*address = entry->forms[AT_LOW_PC] == DW_FORM_addr
				   ? entry->values[AT_LOW_PC]
				   : indexed_address(entry, entry->values[AT_LOW_PC]);
		return true;
	}
	if (!entry_has(entry, AT_RANGES))
		return false;
	return entry->place.unit->header->version < 5 ? first_old_range(entry, address)
						      : first_range(entry, address);
}

bool entry_data_address(const struct die *entry, uint64_t *address)
{
	struct reader expression = entry_block(entry, AT_LOCATION);

	switch (reader_unsigned(&expression, 1)) {
	case DW_OP_addr:
		*address = reader_unsigned(&expression, entry->place.unit->header->address_size);
		break;
	case DW_OP_addrx:
	case DW_OP_GNU_addr_index:
		*address = indexed_address(entry, reader_uleb128(&expression));
		break;
	default:
		return false;
	}
	return !expression.failed && !reader_left(&expression);
}
