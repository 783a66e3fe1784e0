#include "types/dwarf/entry.h"

#include <inttypes.h>

bool reading_fail(struct die_reader *reading, struct error *error)
{
	if (reading->error)
		error_free(error);
	else
		reading->error = error;
	return reading->error;
}

void fault_at(struct die_ref place, const char *format, ...)
{
	const struct unit_header *header = place.unit->header;
	CLEANUP(text_free) struct text message = { 0 };
	va_list args;

	va_start(args, format);
	text_vprintf(&message, format, args);
	va_end(args);
	reading_fail(place.unit->reading,
		     dwarf_fault(header->section, header->offset + place.offset, "%s",
				 text_string(&message)));
}

struct error *reading_end(struct die_reader *reading)
{
	struct error *error = reading->error;

	map_free(&reading->units);
	map_free(&reading->abbrev_tables);
	arena_free(&reading->arena);
	dwarf_file_close(reading->split_file);
	*reading = (struct die_reader){ 0 };
	return error;
}

/* Most numbers fit one byte, and this is the hottest read of a conversion. */
static inline uint64_t read_leb(struct reader *reader)
{
	if (reader_left(reader) && reader->bytes[reader->offset] < 0x80)
		return reader->bytes[reader->offset++];
	return reader_uleb128(reader);
}

static inline uint64_t read_fixed(struct reader *reader, unsigned size)
{
	uint32_t word;

	if (size != sizeof(word) || reader_left(reader) < size)
		return reader_unsigned(reader, size);
	memcpy(&word, reader_bytes(reader, size), size);
	return reader->big_endian ? be32toh(word) : le32toh(word);
}

static int compare_code(const void *code, const void *abbrev)
{
	uint64_t left = *(const uint64_t *)code, right = ((const struct abbrev *)abbrev)->code;

	return (left > right) - (left < right);
}

static const struct abbrev *search_abbrev(struct die_ref place, uint64_t code)
{
	const struct abbrev_table *table = place.unit->abbrevs;
	const struct abbrev *found = NULL;

	if (table->list.count)
		found = bsearch(&code, table->list.items, table->list.count, sizeof(*found),
				compare_code);
	if (!found)
		fault_at(place, "unknown abbreviation %" PRIu64, code);
	return found;
}

/* NULL at the end of a list of children, which the end of the unit implies, and after a fault. */
static inline const struct abbrev *begin_entry(struct die_ref place, struct reader *reader)
{
	const struct abbrev_table *table = place.unit->abbrevs;

	*reader = place.unit->contents;
	reader_seek(reader, place.offset);

	uint64_t code = place.unit->reading->error ? 0 : read_leb(reader);

	if (code - 1 < table->list.count && table->list.items[code - 1].code == code)
		return &table->list.items[code - 1];
	return code ? search_abbrev(place, code) : NULL;
}

/* Returns false if the form is not that of a block. */
static bool read_block(struct reader *reader, unsigned form, struct reader *block)
{
	uint64_t size;

	switch (form) {
	case DW_FORM_block1:
		size = reader_unsigned(reader, 1);
		break;
	case DW_FORM_block2:
		size = reader_unsigned(reader, 2);
		break;
	case DW_FORM_block4:
		size = reader_unsigned(reader, 4);
		break;
	case DW_FORM_block:
	case DW_FORM_exprloc:
		size = read_leb(reader);
		break;
	case DW_FORM_data16:
		size = 16;
		break;
	default:
		return false;
	}
	*block = reader_slice(reader, size);
	return true;
}

static uint64_t read_varying(struct die_ref place, struct reader *reader, uint16_t *form)
{
	size_t start = reader->offset;
	struct reader block;

	switch (*form) {
	case DW_FORM_sdata:
		return reader_sleb128(reader);
	case DW_FORM_udata:
	case DW_FORM_ref_udata:
	case DW_FORM_strx:
	case DW_FORM_addrx:
	case DW_FORM_loclistx:
	case DW_FORM_rnglistx:
	case DW_FORM_GNU_addr_index:
	case DW_FORM_GNU_str_index:
		return read_leb(reader);
	case DW_FORM_string:
		reader_string(reader);
		return start;
	case DW_FORM_indirect:
		while (*form == DW_FORM_indirect)
			*form = read_leb(reader);

		int size = form_size(place.unit->header, *form);

		return size < 0 ? read_varying(place, reader, form)
		       : size   ? reader_unsigned(reader, size)
				: 1;
	default:
		if (!read_block(reader, *form, &block))
			fault_at(place, "unknown attribute form %#x", *form);
		return start;
	}
}

/* Returns where the entry's attributes end. */
static inline uint32_t end_entry(struct die_ref place, const struct reader *reader)
{
	if (reader->failed)
		fault_at(place, "the entry overruns its unit");
	return reader->offset;
}

void entry_read(struct die_ref place, struct die *entry)
{
	struct reader reader;
	const struct abbrev *abbrev = place.unit ? begin_entry(place, &reader) : NULL;

	entry->place = place;
	entry->end = place.offset + 1;
	entry->tag = entry->present = entry->has_children = 0;
	if (!abbrev)
		return;
	for (const struct abbrev_step *step = abbrev->steps;
	     step < abbrev->steps + abbrev->step_count; step++) {
		uint16_t form = step->form;
		uint64_t value = step->constant;

		if (step->size < 0)
			value = read_varying(place, &reader, &form);
		else if (step->attribute == ATTRIBUTE_COUNT)
			reader_bytes(&reader, step->size);
		else if (step->size)
			value = read_fixed(&reader, step->size);
		if (step->attribute != ATTRIBUTE_COUNT) {
			entry->forms[step->attribute] = form;
			entry->values[step->attribute] = value;
		}
	}
	entry->end = end_entry(place, &reader);
	if (place.unit->reading->error)
		return;
	entry->tag = abbrev->tag;
	entry->has_children = abbrev->has_children;
	entry->present = abbrev->present;
}

static inline uint32_t skip_attributes(struct die_ref place, const struct abbrev *abbrev,
				       struct reader *reader)
{
	if (abbrev->size >= 0) {
		reader_bytes(reader, abbrev->size);
		return end_entry(place, reader);
	}
	for (const struct abbrev_step *step = abbrev->steps;
	     step < abbrev->steps + abbrev->step_count; step++) {
		uint16_t form = step->form;

		if (step->size < 0)
			read_varying(place, reader, &form);
		else
			reader_bytes(reader, step->size);
	}
	return end_entry(place, reader);
}

struct die_walk walk_unit(struct dwarf_unit *unit)
{
	return (struct die_walk){ .place.unit = unit, .next = unit->header->root };
}

bool walk_next(struct die_walk *walk)
{
	struct dwarf_unit *unit = walk->place.unit;
	struct reader reader;

	if (walk->next >= unit->contents.size)
		return false;
	walk->place.offset = walk->next;
	walk->depth += walk->has_children;

	const struct abbrev *abbrev = begin_entry(walk->place, &reader);

	walk->tag = abbrev ? abbrev->tag : 0;
	walk->has_children = abbrev && abbrev->has_children;
	walk->next = abbrev ? skip_attributes(walk->place, abbrev, &reader) : walk->next + 1;
	if (!abbrev && walk->depth)
		walk->depth--;
	return !unit->reading->error;
}

void entry_first_child(const struct die *parent, struct die *child)
{
	entry_read(
		(struct die_ref){ parent->has_children ? parent->place.unit : NULL, parent->end },
		child);
}

static uint32_t skip_children(const struct die *entry)
{
	struct die_ref sibling = entry_reference(entry, AT_SIBLING);
	struct die_walk walk = { .place = entry->place, .has_children = true, .next = entry->end };

	if (sibling.unit == entry->place.unit && sibling.offset >= entry->end)
		return sibling.offset;
	while (walk_next(&walk) && walk.depth)
		continue;
	return walk.next;
}

void entry_next_sibling(struct die *entry)
{
	uint32_t offset = entry->has_children ? skip_children(entry) : entry->end;

	entry_read((struct die_ref){ entry->place.unit, offset }, entry);
}

struct reader entry_block(const struct die *entry, enum attribute attribute)
{
	struct reader block = { 0 };

	if (entry_has(entry, attribute)) {
		struct reader reader = entry->place.unit->contents;

		reader_seek(&reader, entry->values[attribute]);
		read_block(&reader, entry->forms[attribute], &block);
	}
	return block;
}

bool entry_follow_origin(struct die *entry, unsigned *hops)
{
	enum {
		HOP_LIMIT = 16
	};

	enum attribute link = entry_has(entry, AT_ORIGIN) ? AT_ORIGIN : AT_SPECIFICATION;

	if (!entry_has(entry, link))
		return false;
	if (++*hops > HOP_LIMIT)
		fault_at(entry->place, "the entry is its own origin");
	entry_read(entry_reference(entry, link), entry);
	return entry->tag;
}
