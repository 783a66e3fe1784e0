/* Gives attribute values their meaning, which for many lies in another section or file. */
#include "types/dwarf/die.h"

#include <inttypes.h>

bool die_is_number(const struct die *die, enum attribute attribute)
{
	switch (die_has(die, attribute) ? die->forms[attribute] : 0) {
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
bool die_is_negative(const struct die *die, enum attribute attribute)
{
	return (int64_t)die_number(die, attribute) < 0 &&
	       (die->forms[attribute] == DW_FORM_sdata ||
		die->forms[attribute] == DW_FORM_implicit_const);
}

uint64_t die_number(const struct die *die, enum attribute attribute)
{
	return die_is_number(die, attribute) ? die->values[attribute] : 0;
}

static struct reader seek(const struct dwarf_section *section, uint64_t offset)
{
	struct reader reader = section->contents;

	reader_seek(&reader, offset);
	return reader;
}

static void fault_outside(const struct die *die, const struct dwarf_section *section,
			  uint64_t offset)
{
	fault_at(die->ref, "the entry refers to %s+%#" PRIx64 ", which is out of bounds",
		 section->name, offset);
}

static uint64_t table_item(const struct die *die, const struct dwarf_section *section,
			   uint64_t base, uint64_t index, unsigned size)
{
	struct reader reader = seek(section, base + index * size);
	uint64_t item = reader_unsigned(&reader, size);

	if (reader.failed)
		fault_outside(die, section, base + index * size);
	return item;
}

static const char *string_at(const struct die *die, const struct dwarf_section *section,
			     uint64_t offset)
{
	const struct reader *strings = &section->contents;

	/* If the section ends as it should, every string in it does. */
	if (offset < strings->size && !strings->bytes[strings->size - 1])
		return (const char *)strings->bytes + offset;
	fault_outside(die, section, offset);
	return "";
}

static struct dwarf_file *supplement_of(const struct die *die)
{
	struct dwarf_file *supplement = die->ref.unit->file->supplement;

	if (!supplement)
		fault_at(die->ref, "the entry refers to a supplementary file, but none is named");
	return supplement;
}

const char *die_string(const struct die *die, enum attribute attribute)
{
	if (!die_has(die, attribute))
		return "";

	const struct dwarf_unit *unit = die->ref.unit;
	const struct dwarf_section *sections = unit->file->sections;
	uint64_t value = die->values[attribute];
	const struct dwarf_file *supplement;

	switch (die->forms[attribute]) {
	case DW_FORM_string:
		return (const char *)unit->contents.bytes + value;
	case DW_FORM_strp:
		return string_at(die, &sections[SECTION_STR], value);
	case DW_FORM_line_strp:
		return string_at(die, &sections[SECTION_LINE_STR], value);
	case DW_FORM_strx:
	case DW_FORM_strx1 ... DW_FORM_strx4:
	case DW_FORM_GNU_str_index:
		value = table_item(die, &sections[SECTION_STR_OFFSETS], unit->strings_base, value,
				   unit->header->offset_size);
		return string_at(die, &sections[SECTION_STR], value);
	case DW_FORM_strp_sup:
	case DW_FORM_GNU_strp_alt:
		supplement = supplement_of(die);
		return supplement ? string_at(die, &supplement->sections[SECTION_STR], value) : "";
	default:
		fault_at(die->ref, "a string has form %#x", die->forms[attribute]);
		return "";
	}
}

static struct die_ref ref_in(const struct die *from, struct dwarf_unit *unit, uint64_t offset)
{
	if (unit && offset >= unit->header->root && offset < unit->header->size)
		return (struct die_ref){ unit, offset };
	fault_at(from->ref, "a reference leads to no entry");
	return (struct die_ref){ 0 };
}

static struct die_ref ref_at_offset(const struct die *from, const struct dwarf_file *file,
				    uint64_t offset)
{
	struct unit_header *header = file ? dwarf_file_unit_at(file, offset) : NULL;

	if (!header)
		return ref_in(from, NULL, 0);
	return ref_in(from, unit_load(from->ref.unit->reader, header), offset - header->offset);
}

static struct die_ref ref_of_signature(const struct die *from, uint64_t signature)
{
	struct unit_header *header = dwarf_file_unit_signed(from->ref.unit->file, signature);

	if (!header) {
		fault_at(from->ref, "no type unit has the signature %#" PRIx64, signature);
		return (struct die_ref){ 0 };
	}
	__atomic_store_n(&header->reached, true, __ATOMIC_RELAXED);
	return ref_in(from, unit_load(from->ref.unit->reader, header), header->type_die);
}

struct die_ref die_reference(const struct die *die, enum attribute attribute)
{
	if (!die_has(die, attribute))
		return (struct die_ref){ 0 };

	uint64_t value = die->values[attribute];

	switch (die->forms[attribute]) {
	case DW_FORM_ref1 ... DW_FORM_ref_udata:
		return ref_in(die, die->ref.unit, value);
	case DW_FORM_ref_addr:
		return ref_at_offset(die, die->ref.unit->file, value);
	case DW_FORM_ref_sup4:
	case DW_FORM_ref_sup8:
	case DW_FORM_GNU_ref_alt:
		return ref_at_offset(die, supplement_of(die), value);
	case DW_FORM_ref_sig8:
		return ref_of_signature(die, value);
	default:
		fault_at(die->ref, "a reference has form %#x", die->forms[attribute]);
		return (struct die_ref){ 0 };
	}
}

static uint64_t indexed_address(const struct die *die, uint64_t index)
{
	const struct dwarf_unit *unit = die->ref.unit->skeleton ?: die->ref.unit;

	return table_item(die, &unit->file->sections[SECTION_ADDR], unit->addresses_base, index,
			  unit->header->address_size);
}

/* Compilers list first the part of a function that holds its entry point. */
static bool first_old_range(const struct die *die, uint64_t *address)
{
	const struct dwarf_unit *unit = die->ref.unit;
	const struct dwarf_unit *home = unit->skeleton ?: unit;
	unsigned size = unit->header->address_size;
	uint64_t base = home->base_address;
	struct reader list =
		seek(&home->file->sections[SECTION_RANGES],
		     die->values[AT_RANGES] + (unit->skeleton ? home->split_ranges_base : 0));

	for (;;) {
		uint64_t start = reader_unsigned(&list, size);
		uint64_t end = reader_unsigned(&list, size);

		*address = base + start;
		if (start != UINT64_MAX >> (64 - 8 * size))
			return start || end;
		base = end;
	}
}

static bool first_range(const struct die *die, uint64_t *address)
{
	const struct dwarf_unit *unit = die->ref.unit;
	const struct dwarf_section *section = &unit->file->sections[SECTION_RNGLISTS];
	uint64_t base = (unit->skeleton ?: unit)->base_address;
	uint64_t offset = die->values[AT_RANGES];

	if (die->forms[AT_RANGES] == DW_FORM_rnglistx)
		offset = unit->ranges_base + table_item(die, section, unit->ranges_base, offset,
							unit->header->offset_size);
	for (struct reader list = seek(section, offset);;) {
		switch (reader_unsigned(&list, 1)) {
		case DW_RLE_base_addressx:
			base = indexed_address(die, reader_uleb128(&list));
			break;
		case DW_RLE_base_address:
			base = reader_unsigned(&list, unit->header->address_size);
			break;
		case DW_RLE_startx_endx:
		case DW_RLE_startx_length:
			*address = indexed_address(die, reader_uleb128(&list));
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

bool die_code_address(const struct die *die, uint64_t *address)
{
	if (die_has(die, AT_LOW_PC)) {
		*address = die->forms[AT_LOW_PC] == DW_FORM_addr
				   ? die->values[AT_LOW_PC]
				   : indexed_address(die, die->values[AT_LOW_PC]);
		return true;
	}
	if (!die_has(die, AT_RANGES))
		return false;
	return die->ref.unit->header->version < 5 ? first_old_range(die, address)
						  : first_range(die, address);
}

bool die_data_address(const struct die *die, uint64_t *address)
{
	struct reader expression = die_block(die, AT_LOCATION);

	switch (reader_unsigned(&expression, 1)) {
	case DW_OP_addr:
		*address = reader_unsigned(&expression, die->ref.unit->header->address_size);
		break;
	case DW_OP_addrx:
	case DW_OP_GNU_addr_index:
		*address = indexed_address(die, reader_uleb128(&expression));
		break;
	default:
		return false;
	}
	return !expression.failed && !reader_left(&expression);
}
