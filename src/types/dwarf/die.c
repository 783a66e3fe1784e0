#include "types/dwarf/die.h"

#include <inttypes.h>

bool die_reader_fail(struct die_reader *reader, struct error *error)
{
	if (reader->error)
		error_free(error);
	else
		reader->error = error;
	return reader->error;
}

void fault_at(struct die_ref ref, const char *format, ...)
{
	const struct unit_header *header = ref.unit->header;
	CLEANUP(text_free) struct text message = { 0 };
	va_list args;

	va_start(args, format);
	text_vprintf(&message, format, args);
	va_end(args);
	die_reader_fail(ref.unit->reader, dwarf_fault(header->section, header->offset + ref.offset,
						      "%s", text_string(&message)));
}

struct error *die_reader_end(struct die_reader *reader)
{
	struct error *error = reader->error;

	map_free(&reader->units);
	map_free(&reader->abbrev_tables);
	arena_free(&reader->arena);
	dwarf_file_close(reader->split_file);
	*reader = (struct die_reader){ 0 };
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

static const struct abbrev *search_abbrev(struct die_ref ref, uint64_t code)
{
	const struct abbrev_table *table = ref.unit->abbrevs;
	const struct abbrev *found = NULL;

	if (table->list.count)
		found = bsearch(&code, table->list.items, table->list.count, sizeof(*found),
				compare_code);
	if (!found)
		fault_at(ref, "unknown abbreviation %" PRIu64, code);
	return found;
}

/* NULL at the end of a list of children, which the end of the unit implies, and after a fault. */
static inline const struct abbrev *begin_die(struct die_ref ref, struct reader *reader)
{
	const struct abbrev_table *table = ref.unit->abbrevs;

	*reader = ref.unit->contents;
	reader_seek(reader, ref.offset);

	uint64_t code = ref.unit->reader->error ? 0 : read_leb(reader);

	if (code - 1 < table->list.count && table->list.items[code - 1].code == code)
		return &table->list.items[code - 1];
	return code ? search_abbrev(ref, code) : NULL;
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

static uint64_t read_varying(struct die_ref ref, struct reader *reader, uint16_t *form)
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

		int size = form_size(ref.unit->header, *form);

		return size < 0 ? read_varying(ref, reader, form)
		       : size   ? reader_unsigned(reader, size)
				: 1;
	default:
		if (!read_block(reader, *form, &block))
			fault_at(ref, "unknown attribute form %#x", *form);
		return start;
	}
}

/* Returns where the DIE's attributes end. */
static inline uint32_t end_die(struct die_ref ref, const struct reader *reader)
{
	if (reader->failed)
		fault_at(ref, "the entry overruns its unit");
	return reader->offset;
}

void die_read(struct die_ref ref, struct die *die)
{
	struct reader reader;
	const struct abbrev *abbrev = ref.unit ? begin_die(ref, &reader) : NULL;

	die->ref = ref;
	die->end = ref.offset + 1;
	die->tag = die->present = die->has_children = 0;
	if (!abbrev)
		return;
	for (const struct abbrev_step *step = abbrev->steps;
	     step < abbrev->steps + abbrev->step_count; step++) {
		uint16_t form = step->form;
		uint64_t value = step->constant;

		if (step->size < 0)
			value = read_varying(ref, &reader, &form);
		else if (step->attribute == ATTRIBUTE_COUNT)
			reader_bytes(&reader, step->size);
		else if (step->size)
			value = read_fixed(&reader, step->size);
		if (step->attribute != ATTRIBUTE_COUNT) {
			die->forms[step->attribute] = form;
			die->values[step->attribute] = value;
		}
	}
	die->end = end_die(ref, &reader);
	if (ref.unit->reader->error)
		return;
	die->tag = abbrev->tag;
	die->has_children = abbrev->has_children;
	die->present = abbrev->present;
}

static inline uint32_t skip_attributes(struct die_ref ref, const struct abbrev *abbrev,
				       struct reader *reader)
{
	if (abbrev->size >= 0) {
		reader_bytes(reader, abbrev->size);
		return end_die(ref, reader);
	}
	for (const struct abbrev_step *step = abbrev->steps;
	     step < abbrev->steps + abbrev->step_count; step++) {
		uint16_t form = step->form;

		if (step->size < 0)
			read_varying(ref, reader, &form);
		else
			reader_bytes(reader, step->size);
	}
	return end_die(ref, reader);
}

struct die_walk die_walk_unit(struct dwarf_unit *unit)
{
	return (struct die_walk){ .ref.unit = unit, .next = unit->header->root };
}

bool die_walk_next(struct die_walk *walk)
{
	struct dwarf_unit *unit = walk->ref.unit;
	struct reader reader;

	if (walk->next >= unit->contents.size)
		return false;
	walk->ref.offset = walk->next;
	walk->depth += walk->has_children;

	const struct abbrev *abbrev = begin_die(walk->ref, &reader);

	walk->tag = abbrev ? abbrev->tag : 0;
	walk->has_children = abbrev && abbrev->has_children;
	walk->next = abbrev ? skip_attributes(walk->ref, abbrev, &reader) : walk->next + 1;
	if (!abbrev && walk->depth)
		walk->depth--;
	return !unit->reader->error;
}

void die_first_child(const struct die *parent, struct die *child)
{
	die_read((struct die_ref){ parent->has_children ? parent->ref.unit : NULL, parent->end },
		 child);
}

static uint32_t skip_children(const struct die *die)
{
	struct die_ref sibling = die_reference(die, AT_SIBLING);
	struct die_walk walk = { .ref = die->ref, .has_children = true, .next = die->end };

	if (sibling.unit == die->ref.unit && sibling.offset >= die->end)
		return sibling.offset;
	while (die_walk_next(&walk) && walk.depth)
		continue;
	return walk.next;
}

void die_next_sibling(struct die *die)
{
	uint32_t offset = die->has_children ? skip_children(die) : die->end;

	die_read((struct die_ref){ die->ref.unit, offset }, die);
}

struct reader die_block(const struct die *die, enum attribute attribute)
{
	struct reader block = { 0 };

	if (die_has(die, attribute)) {
		struct reader reader = die->ref.unit->contents;

		reader_seek(&reader, die->values[attribute]);
		read_block(&reader, die->forms[attribute], &block);
	}
	return block;
}

bool die_follow_origin(struct die *die, unsigned *hops)
{
	enum {
		HOP_LIMIT = 16
	};

	enum attribute link = die_has(die, AT_ORIGIN) ? AT_ORIGIN : AT_SPECIFICATION;

	if (!die_has(die, link))
		return false;
	if (++*hops > HOP_LIMIT)
		fault_at(die->ref, "the entry is its own origin");
	die_read(die_reference(die, link), die);
	return die->tag;
}
