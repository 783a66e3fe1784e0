/* Every kind of type but the bodies of structs, unions and enums. */
#include "types/dwarf/translate.h"

static uint32_t plain_node(struct dwarf_translator *translator, unsigned kind, uint32_t name,
			   uint32_t size_or_type)
{
	return record_end(translator, record_begin(translator, name, size_or_type),
			  btf_info(kind, 0, false));
}

static uint32_t array_node(struct dwarf_translator *translator, uint32_t element, uint32_t count)
{
	uint32_t index = node_of_integer(translator, "int", 4, BTF_INT_SIGNED);
	struct record_mark mark = record_begin(translator, 0, 0);

	vec_push(&translator->words, element);
	vec_push(&translator->words, index);
	vec_push(&translator->words, count);
	return record_end(translator, mark, btf_info(BTF_KIND_ARRAY, 0, false));
}

uint32_t node_of_bytes(struct dwarf_translator *translator, uint64_t size)
{
	omit(translator, OMIT_OPAQUE);
	if (!size || size > UINT32_MAX)
		return 0;
	return array_node(translator, node_of_integer(translator, "unsigned char", 1, 0), size);
}

uint32_t node_of_integer(struct dwarf_translator *translator, const char *name, uint64_t size,
			 unsigned encoding)
{
	if (!size)
		return plain_node(translator, BTF_KIND_STRUCT, 0, 0); /* Rust's () */
	if (size > 16 || size != next_power_of_two(size))
		return node_of_bytes(translator, size);

	struct record_mark mark = record_begin(translator, name_of(translator, name), size);

	vec_push(&translator->words, encoding << 24 | size * 8);
	return record_end(translator, mark, btf_info(BTF_KIND_INT, 0, false));
}

static uint32_t float_node(struct dwarf_translator *translator, const char *name, uint64_t size)
{
	if (translator->options->no_floats ||
	    (size != 2 && size != 4 && size != 8 && size != 12 && size != 16))
		return node_of_integer(translator, name, size, 0);
	return plain_node(translator, BTF_KIND_FLOAT, name_of(translator, name), size);
}

static uint32_t base_node(struct dwarf_translator *translator, const struct die *entry)
{
	const char *name = *entry_string(entry, AT_NAME) ? entry_string(entry, AT_NAME) : "unnamed";
	uint64_t size = entry_number(entry, AT_BYTE_SIZE);

	switch (entry_number(entry, AT_ENCODING)) {
	case DW_ATE_boolean:
		return node_of_integer(translator, name, size, BTF_INT_BOOL);
	case DW_ATE_signed:
	case DW_ATE_signed_char:
		return node_of_integer(translator, name, size, BTF_INT_SIGNED);
	case DW_ATE_unsigned:
	case DW_ATE_unsigned_char:
	case DW_ATE_UTF:
	case DW_ATE_address:
		return node_of_integer(translator, name, size, 0);
	case DW_ATE_float:
		return float_node(translator, name, size);
	case DW_ATE_complex_float:
		name = size == 8 ? "float" : size == 16 ? "double" : "long double";
		return array_node(translator, float_node(translator, name, size / 2), 2);
	default:
		return node_of_bytes(translator, size);
	}
}

/* A flexible array has no bound, and one of variable length has no constant one. */
static uint64_t element_count(const struct die *range)
{
	if (entry_is_number(range, AT_COUNT))
		return entry_is_negative(range, AT_COUNT) ? 0 : entry_number(range, AT_COUNT);
	if (!entry_is_number(range, AT_UPPER_BOUND))
		return 0;

	uint64_t last = entry_number(range, AT_UPPER_BOUND);

	return last == UINT32_MAX ? 0 : last + 1;
}

static uint32_t dimensions_node(struct dwarf_translator *translator, const struct die *entry)
{
	uint32_t node = node_of_type(translator, entry);
	size_t first = translator->words.count;
	struct die range;

	entry_for_each_child(&range, entry) {
		uint64_t count = element_count(&range);

		if (range.tag == DW_TAG_subrange_type)
			vec_push(&translator->words,
				 count > UINT32_MAX ? omit(translator, OMIT_TYPE) : count);
	}
	if (translator->words.count == first)
		vec_push(&translator->words, 0);
	while (translator->words.count > first)
		node = array_node(translator, node, vec_pop(&translator->words));
	return node;
}

/* "" unless the entry is an annotation of this sort. */
static const char *annotation(const struct die *entry, const char *sort)
{
	if (entry->tag != TAG_ANNOTATION || strcmp(entry_string(entry, AT_NAME), sort))
		return "";
	return entry_string(entry, AT_CONST_VALUE);
}

static uint32_t pointer_node(struct dwarf_translator *translator, const struct die *entry)
{
	struct die child;

	translator->pointers++;

	uint32_t target = node_of_type(translator, entry);

	translator->pointers--;
	entry_for_each_child(&child, entry) {
		const char *tag = annotation(&child, "btf_type_tag");

		if (*tag && !translator->options->no_type_tags)
			target = plain_node(translator, BTF_KIND_TYPE_TAG, name_of(translator, tag),
					    target);
	}
	return plain_node(translator, BTF_KIND_PTR, 0, target);
}

/* Vectors and atomics are aligned to their size, which their BTF does not show. */
static uint64_t given_alignment(const struct die *entry)
{
	struct die type;

	if (entry_has(entry, AT_ALIGNMENT))
		return entry_number(entry, AT_ALIGNMENT);
	entry_read(entry_reference(entry, AT_TYPE), &type);
	if (type.tag != DW_TAG_atomic_type && !entry_number(&type, AT_VECTOR))
		return 0;

	uint64_t size = type_size_at(type.place);

	return size == next_power_of_two(size) && size <= 16 ? size : 0;
}

void record_notes(struct dwarf_translator *translator, const struct die *entry, int component)
{
	bool has_layout = entry->tag != DW_TAG_subprogram && entry->tag != DW_TAG_variable &&
			  entry->tag != DW_TAG_formal_parameter;
	uint64_t alignment =
		translator->options->alignments && has_layout ? given_alignment(entry) : 0;
	struct die child;

	if (alignment) {
		const char *text = arena_printf(&translator->reading.arena, ALIGNMENT_TAG "%ju",
						(uintmax_t)alignment);

		vec_push(&translator->notes, { component, name_of(translator, text) });
	}
	if (!entry->place.unit->abbrevs->annotates || translator->options->no_declaration_tags)
		return;
	entry_for_each_child(&child, entry) {
		const char *tag = annotation(&child, "btf_decl_tag");

		if (*tag)
			vec_push(&translator->notes, { component, name_of(translator, tag) });
	}
}

static uint32_t typedef_node(struct dwarf_translator *translator, const struct die *entry)
{
	uint32_t type = node_of_type(translator, entry);
	uint32_t name = qualified_name_of(translator, entry);

	if (!name)
		return type;

	struct record_mark mark = record_begin(translator, name, type);

	record_notes(translator, entry, -1);
	return record_end(translator, mark, btf_info(BTF_KIND_TYPEDEF, 0, false));
}

static void add_parameter(struct dwarf_translator *translator, const struct die *parameter,
			  unsigned number, bool named)
{
	struct die described = *parameter;
	unsigned hops = 0;

	while (!entry_has(&described, AT_TYPE) && entry_follow_origin(&described, &hops))
		continue;

	uint32_t type = node_of_type(translator, &described);
	const char *name = named ? entry_string(&described, AT_NAME) : "";

	/* The kernel wants a function's parameters to have names. */
	if (named && !*name)
		name = arena_printf(&translator->reading.arena, "arg%u", number);
	vec_push(&translator->words, name_of(translator, name));
	vec_push(&translator->words, type ?: plain_node(translator, BTF_KIND_STRUCT, 0, 0));
}

/* Returns the new count. A pack holds the parameters that a C++ template expanded. */
static unsigned add_parameters(struct dwarf_translator *translator, const struct die *parent,
			       unsigned count, bool named, bool *variadic)
{
	struct die child;

	entry_for_each_child(&child, parent) {
		if (child.tag == DW_TAG_formal_parameter && count < BTF_MAX_VLEN - 1)
			add_parameter(translator, &child, count++, named);
		else if (child.tag == DW_TAG_GNU_formal_parameter_pack && parent->tag != child.tag)
			count = add_parameters(translator, &child, count, named, variadic);
		*variadic |= child.tag == DW_TAG_unspecified_parameters;
	}
	return count;
}

uint32_t node_of_prototype(struct dwarf_translator *translator, const struct die *entry,
			   struct die_ref result, bool named)
{
	translator->pointers++;

	struct record_mark mark = record_begin(translator, 0, node_at(translator, result));
	bool variadic = false;
	unsigned count = add_parameters(translator, entry, 0, named, &variadic);

	translator->pointers--;
	if (variadic) {
		vec_push(&translator->words, 0);
		vec_push(&translator->words, 0);
	}
	return record_end(translator, mark, btf_info(BTF_KIND_FUNC_PROTO, count + variadic, false));
}

static uint32_t tagged_node(struct dwarf_translator *translator, const struct die *entry)
{
	uint32_t name = qualified_name_of(translator, entry);
	bool declared = entry_number(entry, AT_DECLARATION);

	/* C++ can declare an enum so that its size is known. */
	if (declared && entry->tag == DW_TAG_enumeration_type && entry_has(entry, AT_TYPE) &&
	    !language_is_c(translator->language))
		return node_of_type(translator, entry);
	if (name)
		return node_of_tag(translator, entry, name);
	return declared ? omit(translator, OMIT_TYPE) : node_of_body(translator, entry, 0);
}

/* The entry that a stub stands for. */
static struct die_ref stand_in(const struct die *entry)
{
	return entry_reference(entry, entry_has(entry, AT_SIGNATURE) ? AT_SIGNATURE : AT_ORIGIN);
}

static bool is_stub(const struct die *entry)
{
	return entry_has(entry, AT_SIGNATURE) ||
	       (entry_has(entry, AT_ORIGIN) && !entry_has(entry, AT_TYPE) &&
		!entry_has(entry, AT_BYTE_SIZE));
}

static uint32_t qualifier_node(struct dwarf_translator *translator, unsigned kind,
			       const struct die *entry)
{
	return plain_node(translator, kind, 0, node_of_type(translator, entry));
}

uint32_t node_of_entry(struct dwarf_translator *translator, const struct die *entry)
{
	if (is_stub(entry))
		return node_at(translator, stand_in(entry));
	switch (entry->tag) {
	case DW_TAG_base_type:
		return base_node(translator, entry);
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		return pointer_node(translator, entry);
	case DW_TAG_const_type:
		return qualifier_node(translator, BTF_KIND_CONST, entry);
	case DW_TAG_volatile_type:
		return qualifier_node(translator, BTF_KIND_VOLATILE, entry);
	case DW_TAG_restrict_type:
		return qualifier_node(translator, BTF_KIND_RESTRICT, entry);
	case DW_TAG_atomic_type:
	case DW_TAG_subrange_type:
		return node_of_type(translator, entry);
	case DW_TAG_typedef:
	case DW_TAG_template_alias:
		return typedef_node(translator, entry);
	case DW_TAG_array_type:
		return dimensions_node(translator, entry);
	case DW_TAG_subroutine_type:
		return node_of_prototype(translator, entry, entry_reference(entry, AT_TYPE), false);
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type:
		return tagged_node(translator, entry);
	case DW_TAG_ptr_to_member_type:
		return node_of_bytes(translator, type_size_at(entry->place));
	case DW_TAG_unspecified_type:
		return strstr(entry_string(entry, AT_NAME), "nullptr")
			       ? plain_node(translator, BTF_KIND_PTR, 0, 0)
			       : 0;
	case DW_TAG_string_type:
	case DW_TAG_set_type:
	case DW_TAG_file_type:
	case DW_TAG_interface_type:
	case DW_TAG_packed_type:
	case DW_TAG_shared_type:
	case DW_TAG_immutable_type:
	case DW_TAG_dynamic_type:
		return omit(translator, OMIT_TYPE);
	default:
		fault_at(entry->place, "an entry with tag %#x is used as a type", entry->tag);
		return 0;
	}
}

static bool is_transparent(uint32_t tag)
{
	return tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
	       tag == DW_TAG_restrict_type || tag == DW_TAG_atomic_type ||
	       tag == DW_TAG_template_alias;
}

void type_resolve(struct die_ref place, struct die *type)
{
	entry_read(place, type);
	for (unsigned hops = 0; is_stub(type) || is_transparent(type->tag); hops++) {
		if (hops > TYPE_DEPTH_LIMIT)
			fault_at(place, "the type contains itself");
		entry_read(is_stub(type) ? stand_in(type) : entry_reference(type, AT_TYPE), type);
	}
}

static uint64_t size_of_one(const struct die *type)
{
	struct die target;

	if (entry_has(type, AT_BYTE_SIZE))
		return entry_number(type, AT_BYTE_SIZE);
	switch (type->tag) {
	case DW_TAG_ptr_to_member_type:
		type_resolve(entry_reference(type, AT_TYPE), &target);
		return type->place.unit->header->address_size
		       << (target.tag == DW_TAG_subroutine_type);
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
	case DW_TAG_unspecified_type:
		return type->place.unit->header->address_size;
	default:
		return 0;
	}
}

uint64_t type_size_at(struct die_ref place)
{
	struct die type, range;
	uint64_t count = 1;

	type_resolve(place, &type);
	for (unsigned hops = 0; type.tag == DW_TAG_array_type && hops < TYPE_DEPTH_LIMIT; hops++) {
		entry_for_each_child(&range, &type)
			count *= element_count(&range);
		type_resolve(entry_reference(&type, AT_TYPE), &type);
	}
	return count * size_of_one(&type);
}
