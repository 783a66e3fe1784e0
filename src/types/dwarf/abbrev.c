/* Compiles a unit's abbreviations into the fewest steps that read the attributes we want. */
#include "types/dwarf/die.h"

enum {
	STEP_LIMIT = 1024
};

static const struct {
	uint16_t name;
	uint8_t attribute;
} wanted[] = {
	{ DW_AT_name, AT_NAME },
	{ DW_AT_type, AT_TYPE },
	{ DW_AT_sibling, AT_SIBLING },
	{ DW_AT_abstract_origin, AT_ORIGIN },
	{ DW_AT_specification, AT_SPECIFICATION },
	{ DW_AT_import, AT_ORIGIN },
	{ DW_AT_linkage_name, AT_LINKAGE_NAME },
	{ DW_AT_MIPS_linkage_name, AT_LINKAGE_NAME },
	{ DW_AT_signature, AT_SIGNATURE },
	{ DW_AT_byte_size, AT_BYTE_SIZE },
	{ DW_AT_bit_size, AT_BIT_SIZE },
	{ DW_AT_bit_offset, AT_BIT_OFFSET },
	{ DW_AT_data_bit_offset, AT_DATA_BIT_OFFSET },
	{ DW_AT_data_member_location, AT_MEMBER_LOCATION },
	{ DW_AT_alignment, AT_ALIGNMENT },
	{ DW_AT_encoding, AT_ENCODING },
	{ DW_AT_const_value, AT_CONST_VALUE },
	{ DW_AT_upper_bound, AT_UPPER_BOUND },
	{ DW_AT_count, AT_COUNT },
	{ DW_AT_GNU_vector, AT_VECTOR },
	{ DW_AT_declaration, AT_DECLARATION },
	{ DW_AT_external, AT_EXTERNAL },
	{ DW_AT_inline, AT_INLINE },
	{ DW_AT_prototyped, AT_PROTOTYPED },
	{ DW_AT_calling_convention, AT_CONVENTION },
	{ DW_AT_location, AT_LOCATION },
	{ DW_AT_low_pc, AT_LOW_PC },
	{ DW_AT_ranges, AT_RANGES },
	{ DW_AT_language, AT_LANGUAGE },
	{ DW_AT_comp_dir, AT_DIRECTORY },
	{ DW_AT_dwo_name, AT_SPLIT_NAME },
	{ DW_AT_GNU_dwo_name, AT_SPLIT_NAME },
	{ DW_AT_GNU_dwo_id, AT_SPLIT_ID },
	{ DW_AT_str_offsets_base, AT_STRINGS_BASE },
	{ DW_AT_addr_base, AT_ADDRESSES_BASE },
	{ DW_AT_GNU_addr_base, AT_ADDRESSES_BASE },
	{ DW_AT_rnglists_base, AT_RANGES_BASE },
	{ DW_AT_GNU_ranges_base, AT_SPLIT_RANGES_BASE },
};

static enum attribute attribute_named(uint64_t name)
{
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		if (wanted[i].name == name)
			return wanted[i].attribute;
	}
	return ATTRIBUTE_COUNT;
}

int form_size(const struct unit_header *header, unsigned form)
{
	switch (form) {
	case DW_FORM_flag_present:
	case DW_FORM_implicit_const:
		return 0;
	case DW_FORM_data1:
	case DW_FORM_flag:
	case DW_FORM_ref1:
	case DW_FORM_strx1:
	case DW_FORM_addrx1:
		return 1;
	case DW_FORM_data2:
	case DW_FORM_ref2:
	case DW_FORM_strx2:
	case DW_FORM_addrx2:
		return 2;
	case DW_FORM_strx3:
	case DW_FORM_addrx3:
		return 3;
	case DW_FORM_data4:
	case DW_FORM_ref4:
	case DW_FORM_ref_sup4:
	case DW_FORM_strx4:
	case DW_FORM_addrx4:
		return 4;
	case DW_FORM_data8:
	case DW_FORM_ref8:
	case DW_FORM_ref_sig8:
	case DW_FORM_ref_sup8:
		return 8;
	case DW_FORM_addr:
		return header->address_size;
	case DW_FORM_ref_addr:
		return header->version == 2 ? header->address_size : header->offset_size;
	case DW_FORM_strp:
	case DW_FORM_line_strp:
	case DW_FORM_strp_sup:
	case DW_FORM_sec_offset:
	case DW_FORM_GNU_ref_alt:
	case DW_FORM_GNU_strp_alt:
		return header->offset_size;
	default:
		return -1;
	}
}

static bool is_fixed_gap(const struct abbrev_step *step)
{
	return step->attribute == ATTRIBUTE_COUNT && step->size >= 0;
}

/* Returns false if the list does not end. */
static bool read_steps(struct dwarf_unit *unit, struct reader *reader, struct abbrev *abbrev)
{
	struct abbrev_step steps[STEP_LIMIT];
	size_t count = 0;

	for (size_t seen = 0; seen < STEP_LIMIT; seen++) {
		uint64_t name = reader_uleb128(reader);
		uint64_t form = reader_uleb128(reader);
		struct abbrev_step step = { MIN(form, UINT16_MAX), attribute_named(name) };

		if (!name && !form) {
			abbrev->steps =
				arena_copy(&unit->reader->arena, steps, count * sizeof(step));
			abbrev->step_count = count;
			return !reader->failed;
		}
		step.size = form_size(unit->header, step.form);
		step.constant = form == DW_FORM_implicit_const ? reader_sleb128(reader) : 1;
		abbrev->size = abbrev->size < 0 || step.size < 0 ? -1 : abbrev->size + step.size;
		abbrev->present |= UINT64_C(1) << step.attribute;
		if (count && is_fixed_gap(&step) && is_fixed_gap(&steps[count - 1]))
			steps[count - 1].size += step.size;
		else
			steps[count++] = step;
	}
	return false;
}

static int compare_codes(const void *a, const void *b)
{
	const struct abbrev *left = a, *right = b;

	return (left->code > right->code) - (left->code < right->code);
}

static struct error *read_table(struct dwarf_unit *unit, struct abbrev_table *table)
{
	const struct dwarf_section *section = &unit->file->sections[SECTION_ABBREV];
	struct reader reader = section->contents;
	bool sorted = true;

	if (unit->header->abbrev_offset >= reader.size)
		return dwarf_fault(unit->header->section, unit->header->offset,
				   "the unit's abbreviations lie outside %s", section->name);
	reader_seek(&reader, unit->header->abbrev_offset);
	while (reader_left(&reader)) {
		size_t offset = reader.offset;
		struct abbrev abbrev = { .code = reader_uleb128(&reader) };

		if (!abbrev.code)
			break;
		abbrev.tag = reader_uleb128(&reader);
		abbrev.has_children = reader_unsigned(&reader, 1);
		if (!abbrev.tag || !read_steps(unit, &reader, &abbrev))
			return dwarf_fault(section, offset, "a malformed abbreviation");
		sorted &= abbrev.code == table->list.count + 1;
		vec_push_in(&unit->reader->arena, &table->list, abbrev);
		table->annotates |= abbrev.tag == TAG_ANNOTATION;
	}
	if (!sorted)
		vec_sort(&table->list, compare_codes);
	return NULL;
}

const struct abbrev_table *abbrev_table_load(struct dwarf_unit *unit)
{
	const struct unit_header *header = unit->header;
	const uint64_t key[] = { (uintptr_t)unit->file, header->abbrev_offset, header->version,
				 header->offset_size, header->address_size };
	void **slot = map_slot(&unit->reader->abbrev_tables, key, sizeof(key));

	if (*slot)
		return *slot;
	*slot = arena_alloc(&unit->reader->arena, sizeof(struct abbrev_table));
	return die_reader_fail(unit->reader, read_table(unit, *slot)) ? NULL : *slot;
}
