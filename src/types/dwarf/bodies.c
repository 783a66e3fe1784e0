/*
 * The members of structs and unions, and the values of enums. As C has no inheritance, a base class
 * gives its members to the derived one. A Rust enum becomes a struct around a union of its
 * variants.
 */
#include "types/dwarf/translate.h"

enum {
	BIT_FIELD_LIMIT = 255,
	BIT_FIELD_OFFSET_LIMIT = 0xffffff,
};

struct member_collector {
	struct dwarf_translator *translator;
	bool is_c;
	unsigned bases;    /* so far: repeated inheritance can double them at each level */
	uint64_t base_end; /* of the direct base that is being gathered, or 0 */
	bool has_virtual_base;
};

static void gather(struct member_collector *collector, const struct die *parent,
		   uint64_t bit_offset);

/* Before DWARF 4 it is an expression. Returns false if it depends on the object. */
static bool byte_offset(const struct die *member, uint64_t *offset)
{
	*offset = die_number(member, AT_MEMBER_LOCATION);
	if (!die_has(member, AT_MEMBER_LOCATION) || die_is_number(member, AT_MEMBER_LOCATION))
		return true;

	struct reader expression = die_block(member, AT_MEMBER_LOCATION);
	unsigned operation = reader_unsigned(&expression, 1);

	*offset = reader_uleb128(&expression);
	return (operation == DW_OP_plus_uconst || operation == DW_OP_constu) &&
	       !expression.failed && !reader_left(&expression);
}

/*
 * The older encoding counts from the most significant bit of a storage unit. The count is negative
 * where a packed field sticks out of its unit.
 */
static uint64_t bit_offset_of(const struct die *member, uint64_t bytes)
{
	if (die_has(member, AT_DATA_BIT_OFFSET))
		return die_number(member, AT_DATA_BIT_OFFSET);
	if (!die_has(member, AT_BIT_OFFSET))
		return bytes * 8;

	uint64_t from_top = die_number(member, AT_BIT_OFFSET);

	if (member->ref.unit->contents.big_endian)
		return bytes * 8 + from_top;

	uint64_t storage =
		die_number(member, AT_BYTE_SIZE) ?: type_size_at(die_reference(member, AT_TYPE));

	return (bytes + storage) * 8 - from_top - die_number(member, AT_BIT_SIZE);
}

static void add_field(struct dwarf_translator *translator, struct dwarf_member field)
{
	field.order = translator->fields.count;
	vec_push(&translator->fields, field);
}

static void gather_member(struct member_collector *collector, const struct die *member,
			  uint64_t base)
{
	struct dwarf_translator *translator = collector->translator;
	struct dwarf_member field = {
		.name = name_of(translator, die_string(member, AT_NAME)),
		.bit_size = die_number(member, AT_BIT_SIZE),
	};
	uint64_t bytes;

	/* A static member, or padding. */
	if (die_has(member, AT_DECLARATION) || (!field.name && die_has(member, AT_BIT_SIZE)))
		return;
	if (!byte_offset(member, &bytes)) {
		omit(translator, OMIT_MEMBER);
		return;
	}
	field.bit_offset = base + bit_offset_of(member, bytes);
	field.type = node_of_type(translator, member);
	field.extent = field.bit_size;
	if (!collector->is_c) {
		uint64_t whole = 8 * type_size_at(die_reference(member, AT_TYPE));

		field.bit_size = MIN(field.bit_size, whole); /* C++ pads a wider one */
		field.extent = field.bit_size ?: whole;
	}
	field.base_end = collector->base_end;
	if (!field.base_end && !strncmp(die_string(member, AT_NAME), "_vptr", strlen("_vptr")))
		field.base_end = (field.bit_offset + field.extent) / 8;
	field.has_notes = member->has_children || translator->options->alignments;
	field.source = member->ref;
	add_field(translator, field);
}

/* It has no type until fill_opaque_bases() has seen how much room it takes. */
static void add_opaque_base(struct dwarf_translator *translator, const char *name,
			    uint64_t bit_offset)
{
	add_field(translator, (struct dwarf_member){ .name = name_of(translator, name),
						     .bit_offset = bit_offset,
						     .base_end = 1 });
}

/* The DWARF does not say where virtual bases lie, but they come after all else. */
static void add_virtual_bases(struct dwarf_translator *translator, size_t first)
{
	uint64_t end = 0;

	for (size_t i = first; i < translator->fields.count; i++)
		end = MAX(end, translator->fields.items[i].bit_offset +
				       translator->fields.items[i].extent);
	add_opaque_base(translator, "(virtual bases)", align_up(end, 8));
}

/* Each takes the bytes up to the next member. One that gets none is dropped. */
static void fill_opaque_bases(struct dwarf_translator *translator, size_t first, uint64_t size)
{
	size_t kept = first, end = translator->fields.count;

	for (size_t i = first; i < end; i++) {
		struct dwarf_member field = translator->fields.items[i];
		uint64_t next = i + 1 < end ? translator->fields.items[i + 1].bit_offset / 8 : size;

		if (field.base_end && !field.source.unit) {
			if (next <= field.bit_offset / 8 || next > size)
				continue;
			field.type = node_of_byte_array(translator, next - field.bit_offset / 8);
			field.base_end = next;
		}
		translator->fields.items[kept++] = field;
	}
	translator->fields.count = kept;
}

static void gather_base(struct member_collector *collector, const struct die *inheritance,
			uint64_t base)
{
	struct dwarf_translator *translator = collector->translator;
	struct die class;
	uint64_t bytes;

	type_resolve(die_reference(inheritance, AT_TYPE), &class);

	bool is_virtual = !byte_offset(inheritance, &bytes);
	uint64_t outer_end = collector->base_end;

	collector->has_virtual_base |= is_virtual;
	if (is_virtual || die_has(&class, AT_DECLARATION)) {
		if (!translator->options->bases)
			omit(translator, OMIT_BASE);
		else if (!is_virtual)
			add_opaque_base(translator,
					arena_printf(&translator->reader.arena, "(base %s)",
						     die_string(&class, AT_NAME)),
					base + bytes * 8);
		return;
	}
	if (++translator->depth > TYPE_DEPTH_LIMIT || ++collector->bases > BTF_MAX_VLEN)
		fault_at(inheritance->ref, "the class inherits without end");
	collector->base_end = outer_end ?: bytes + die_number(&class, AT_BYTE_SIZE);
	gather(collector, &class, base + bytes * 8);
	collector->base_end = outer_end;
	translator->depth--;
}

static uint32_t record_of_fields(struct dwarf_translator *translator, const struct die *die,
				 uint32_t name, unsigned kind, uint64_t size, size_t first);

/* A union's members lie at its start, so any other is wrapped in a struct. */
static void gather_alternative(struct member_collector *collector, const struct die *member,
			       uint64_t size)
{
	struct dwarf_translator *translator = collector->translator;
	size_t first = translator->fields.count;

	gather_member(collector, member, 0);
	if (translator->fields.count == first)
		return;

	struct dwarf_member *field = &translator->fields.items[first];

	field->name = field->name ?: name_of(translator, "tag");
	if (field->bit_offset)
		add_field(translator, (struct dwarf_member){ .type = record_of_fields(
								     translator, NULL, 0,
								     BTF_KIND_STRUCT, size, first),
							     .extent = size * 8 });
}

static void gather_variants(struct member_collector *collector, const struct die *part,
			    uint64_t size)
{
	struct dwarf_translator *translator = collector->translator;
	size_t first = translator->fields.count;
	struct die child, member;

	die_for_each_child(&child, part) {
		if (child.tag == DW_TAG_member)
			gather_alternative(collector, &child, size);
		if (child.tag != DW_TAG_variant)
			continue;
		die_for_each_child(&member, &child) {
			if (member.tag == DW_TAG_member)
				gather_alternative(collector, &member, size);
		}
	}

	uint32_t type = record_of_fields(translator, NULL, 0, BTF_KIND_UNION, size, first);

	add_field(translator, (struct dwarf_member){ .type = type, .extent = size * 8 });
}

static void gather(struct member_collector *collector, const struct die *parent,
		   uint64_t bit_offset)
{
	struct die child;

	die_for_each_child(&child, parent) {
		if (child.tag == DW_TAG_member)
			gather_member(collector, &child, bit_offset);
		else if (child.tag == DW_TAG_inheritance)
			gather_base(collector, &child, bit_offset);
		else if (child.tag == DW_TAG_variant_part)
			gather_variants(collector, &child, die_number(parent, AT_BYTE_SIZE));
	}
}

/* At equal offsets, a zero-sized member comes first. */
static int compare_fields(const void *a, const void *b)
{
	const struct dwarf_member *left = a, *right = b;

	if (left->bit_offset != right->bit_offset)
		return left->bit_offset < right->bit_offset ? -1 : 1;
	if (!left->extent != !right->extent)
		return left->extent ? 1 : -1;
	return (left->order > right->order) - (left->order < right->order);
}

/* A derived class may hide a name. The hidden member, which comes earlier, gets a suffix. */
static void rename_hidden(struct dwarf_translator *translator, struct dwarf_member *fields,
			  size_t count)
{
	CLEANUP(map_free) struct map seen = { 0 };

	for (size_t i = count; i--;) {
		uintptr_t *uses = (uintptr_t *)map_slot(&seen, &fields[i].name, sizeof(uint32_t));

		if (!fields[i].name || !(*uses)++)
			continue;
		fields[i].name =
			name_of(translator,
				arena_printf(&translator->reader.arena, "%s___%ju",
					     pool_string(&translator->graph.names, fields[i].name),
					     (uintmax_t)*uses));
	}
}

/* Rust orders members as it likes, and C++ lets them share bytes: the larger one then stays. */
static size_t put_in_order(struct dwarf_translator *translator, struct dwarf_member *fields,
			   size_t count)
{
	size_t kept = 0;

	qsort(fields, count, sizeof(*fields), compare_fields);
	for (size_t i = 0; i < count; i++) {
		struct dwarf_member *last = kept ? &fields[kept - 1] : NULL;

		if (!last || fields[i].bit_offset >= last->bit_offset + last->extent) {
			fields[kept++] = fields[i];
			continue;
		}
		omit(translator, OMIT_MEMBER);
		if (fields[i].extent > last->extent)
			*last = fields[i];
	}
	return kept;
}

/*
 * Before version 15, clang describes a bit-field that is as wide as its type as a plain member. In
 * a packed struct that rounds its offset down, into the field before it.
 */
static void restore_wide_bit_fields(struct dwarf_member *fields, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		uint64_t end = fields[i - 1].bit_offset + fields[i - 1].bit_size;
		struct die member;

		if (end % 8 == 0 || fields[i].bit_size || fields[i].bit_offset != end - end % 8)
			continue;
		die_read(fields[i].source, &member);
		fields[i].bit_offset = end;
		fields[i].bit_size = fields[i].extent =
			8 * type_size_at(die_reference(&member, AT_TYPE));
	}
}

static bool fits_btf(const struct dwarf_member *field)
{
	if (!field->bit_size)
		return field->bit_offset <= UINT32_MAX;
	return field->bit_size <= BIT_FIELD_LIMIT && field->bit_offset <= BIT_FIELD_OFFSET_LIMIT;
}

static void check_bounds(const struct dwarf_member *field, uint64_t size)
{
	if (field->source.unit &&
	    (field->bit_offset > size * 8 || field->extent > size * 8 - field->bit_offset))
		fault_at(field->source, "the member lies outside its struct");
}

/* Takes the fields from `first` on off their stack. `die` may be NULL. */
static uint32_t record_of_fields(struct dwarf_translator *translator, const struct die *die,
				 uint32_t name, unsigned kind, uint64_t size, size_t first)
{
	struct record_mark mark = record_begin(translator, name, size);
	size_t end = translator->fields.count;
	/* With bit-fields, BTF offsets have 24 bits. In a larger struct, omit the bit-fields. */
	bool near =
		first == end || vec_last(&translator->fields).bit_offset <= BIT_FIELD_OFFSET_LIMIT;
	bool has_bit_fields = false;
	unsigned count = 0;

	if (die)
		record_notes(translator, die, -1);
	for (size_t i = first; i < end; i++) {
		const struct dwarf_member *field = &translator->fields.items[i];
		struct die member;

		check_bounds(field, size);
		if (!fits_btf(field) || (field->bit_size && !near) || count == BTF_MAX_VLEN) {
			omit(translator, OMIT_MEMBER);
			continue;
		}
		vec_push(&translator->words, field->name);
		vec_push(&translator->words, field->type);
		vec_push(&translator->words, field->bit_size << 24 | field->bit_offset);
		has_bit_fields |= field->bit_size;
		if (field->has_notes) {
			die_read(field->source, &member);
			record_notes(translator, &member, count);
		}
		if (field->base_end && translator->options->bases)
			record_number_note(translator, count, INHERITED_TAG, field->base_end);
		count++;
	}
	translator->fields.count = first;
	return record_end(translator, mark, btf_info(kind, count, has_bit_fields));
}

static uint32_t composite_node(struct dwarf_translator *translator, const struct die *die,
			       uint32_t name)
{
	struct member_collector collector = {
		translator, language_is_c(die->ref.unit->language ?: translator->language)
	};
	bool is_union = die->tag == DW_TAG_union_type;
	uint64_t size = die_number(die, AT_BYTE_SIZE);
	size_t first = translator->fields.count;

	if (!die_is_number(die, AT_BYTE_SIZE) || size > UINT32_MAX)
		return omit(translator, OMIT_TYPE);
	gather(&collector, die, 0);
	if (collector.has_virtual_base && translator->options->bases)
		add_virtual_bases(translator, first);

	size_t count = translator->fields.count - first;

	if (count && !is_union)
		restore_wide_bit_fields(translator->fields.items + first, count);
	if (count && collector.bases)
		rename_hidden(translator, translator->fields.items + first, count);
	if (count && !collector.is_c && !is_union)
		translator->fields.count =
			first + put_in_order(translator, translator->fields.items + first, count);
	fill_opaque_bases(translator, first, size);
	return record_of_fields(translator, die, name, is_union ? BTF_KIND_UNION : BTF_KIND_STRUCT,
				size, first);
}

static bool enum_is_signed(const struct die *die)
{
	struct die type, child;

	type_resolve(die_reference(die, AT_TYPE), &type);

	uint64_t encoding = die_number(&type, AT_ENCODING) ?: die_number(die, AT_ENCODING);

	if (encoding)
		return encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
	die_for_each_child(&child, die) {
		if (die_is_negative(&child, AT_CONST_VALUE))
			return true;
	}
	return false;
}

static uint32_t enum_node(struct dwarf_translator *translator, const struct die *die, uint32_t name)
{
	uint64_t size = die_number(die, AT_BYTE_SIZE) ?: type_size_at(die_reference(die, AT_TYPE));
	bool old_kernel = translator->options->no_enum64;
	bool wide = size == 8 && !old_kernel;
	struct die child;
	unsigned count = 0;

	if (size > 8 || size != next_power_of_two(size))
		return node_of_bytes(translator, size);

	struct record_mark mark = record_begin(translator, name, size);

	die_for_each_child(&child, die) {
		uint64_t value = die_number(&child, AT_CONST_VALUE);

		if (child.tag != DW_TAG_enumerator)
			continue;
		if (count == BTF_MAX_VLEN) {
			omit(translator, OMIT_MEMBER);
			continue;
		}
		vec_push(&translator->words, name_of(translator, die_string(&child, AT_NAME)));
		vec_push(&translator->words, value);
		if (wide)
			vec_push(&translator->words, value >> 32);
		count++;
	}
	return record_end(translator, mark,
			  btf_info(wide ? BTF_KIND_ENUM64 : BTF_KIND_ENUM, count,
				   !old_kernel && enum_is_signed(die)));
}

uint32_t node_of_body(struct dwarf_translator *translator, const struct die *die, uint32_t name)
{
	return die->tag == DW_TAG_enumeration_type ? enum_node(translator, die, name)
						   : composite_node(translator, die, name);
}
