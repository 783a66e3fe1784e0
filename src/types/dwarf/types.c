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

uint32_t node_of_byte_array(struct dwarf_translator *translator, uint32_t size)
{
	return array_node(translator, node_of_integer(translator, "unsigned char", 1, 0), size);
}

uint32_t node_of_bytes(struct dwarf_translator *translator, uint64_t size)
{
	omit(translator, OMIT_OPAQUE);
	return size && size <= UINT32_MAX ? node_of_byte_array(translator, size) : 0;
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

static uint32_t base_node(struct dwarf_translator *translator, const struct die *die)
{
	const char *name = *die_string(die, AT_NAME) ? die_string(die, AT_NAME) : "unnamed";
	uint64_t size = die_number(die, AT_BYTE_SIZE);

	switch (die_number(die, AT_ENCODING)) {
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
	if (die_is_number(range, AT_COUNT))
		return die_is_negative(range, AT_COUNT) ? 0 : die_number(range, AT_COUNT);
	if (!die_is_number(range, AT_UPPER_BOUND))
		return 0;

	uint64_t last = die_number(range, AT_UPPER_BOUND);

	return last == UINT32_MAX ? 0 : last + 1;
}

static uint32_t dimensions_node(struct dwarf_translator *translator, const struct die *die)
{
	uint32_t node = node_of_type(translator, die);
	size_t first = translator->words.count;
	struct die range;

	die_for_each_child(&range, die) {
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

/* "" unless the DIE is an annotation of this sort. */
static const char *annotation(const struct die *die, const char *sort)
{
	if (die->tag != TAG_ANNOTATION || strcmp(die_string(die, AT_NAME), sort))
		return "";
	return die_string(die, AT_CONST_VALUE);
}

static uint32_t pointer_node(struct dwarf_translator *translator, const struct die *die)
{
	struct die child;

	translator->pointers++;

	uint32_t target = node_of_type(translator, die);

	translator->pointers--;
	die_for_each_child(&child, die) {
		const char *tag = annotation(&child, "btf_type_tag");

		if (*tag && !translator->options->no_type_tags)
			target = plain_node(translator, BTF_KIND_TYPE_TAG, name_of(translator, tag),
					    target);
	}
	return plain_node(translator, BTF_KIND_PTR, 0, target);
}

/* Vectors and atomics are aligned to their size, which their BTF does not show. */
static uint64_t given_alignment(const struct die *die)
{
	struct die type;

	if (die_has(die, AT_ALIGNMENT))
		return die_number(die, AT_ALIGNMENT);
	die_read(die_reference(die, AT_TYPE), &type);
	if (type.tag != DW_TAG_atomic_type && !die_number(&type, AT_VECTOR))
		return 0;

	uint64_t size = type_size_at(type.ref);

	return size == next_power_of_two(size) && size <= 16 ? size : 0;
}

void record_number_note(struct dwarf_translator *translator, int component, const char *prefix,
			uint64_t number)
{
	const char *text =
		arena_printf(&translator->reader.arena, "%s%ju", prefix, (uintmax_t)number);

	vec_push(&translator->notes, { component, name_of(translator, text) });
}

void record_notes(struct dwarf_translator *translator, const struct die *die, int component)
{
	bool has_layout = die->tag != DW_TAG_subprogram && die->tag != DW_TAG_variable &&
			  die->tag != DW_TAG_formal_parameter;
	uint64_t alignment =
		translator->options->alignments && has_layout ? given_alignment(die) : 0;
	struct die child;

	if (alignment)
		record_number_note(translator, component, ALIGNMENT_TAG, alignment);
	if (!die->ref.unit->abbrevs->annotates || translator->options->no_declaration_tags)
		return;
	die_for_each_child(&child, die) {
		const char *tag = annotation(&child, "btf_decl_tag");

		if (*tag)
			vec_push(&translator->notes, { component, name_of(translator, tag) });
	}
}

static uint32_t typedef_node(struct dwarf_translator *translator, const struct die *die)
{
	uint32_t type = node_of_type(translator, die);
	uint32_t name = qualified_name_of(translator, die);

	if (!name)
		return type;

	struct record_mark mark = record_begin(translator, name, type);

	record_notes(translator, die, -1);
	return record_end(translator, mark, btf_info(BTF_KIND_TYPEDEF, 0, false));
}

static void add_parameter(struct dwarf_translator *translator, const struct die *parameter,
			  unsigned number, bool named)
{
	struct die described = *parameter;
	unsigned hops = 0;

	while (!die_has(&described, AT_TYPE) && die_follow_origin(&described, &hops))
		continue;

	uint32_t type = node_of_type(translator, &described);
	const char *name = named ? die_string(&described, AT_NAME) : "";

	/* The kernel wants a function's parameters to have names. */
	if (named && !*name)
		name = arena_printf(&translator->reader.arena, "arg%u", number);
	vec_push(&translator->words, name_of(translator, name));
	vec_push(&translator->words, type ?: plain_node(translator, BTF_KIND_STRUCT, 0, 0));
}

/* Returns the new count. A pack holds the parameters that a C++ template expanded. */
static unsigned add_parameters(struct dwarf_translator *translator, const struct die *parent,
			       unsigned count, bool named, bool *variadic)
{
	struct die child;

	die_for_each_child(&child, parent) {
		if (child.tag == DW_TAG_formal_parameter && count < BTF_MAX_VLEN - 1)
			add_parameter(translator, &child, count++, named);
		else if (child.tag == DW_TAG_GNU_formal_parameter_pack && parent->tag != child.tag)
			count = add_parameters(translator, &child, count, named, variadic);
		*variadic |= child.tag == DW_TAG_unspecified_parameters;
	}
	return count;
}

uint32_t node_of_prototype(struct dwarf_translator *translator, const struct die *die,
			   struct die_ref result, bool named)
{
	translator->pointers++;

	struct record_mark mark = record_begin(translator, 0, node_at(translator, result));
	bool variadic = false;
	unsigned count = add_parameters(translator, die, 0, named, &variadic);

	translator->pointers--;
	if (variadic) {
		vec_push(&translator->words, 0);
		vec_push(&translator->words, 0);
	}
	return record_end(translator, mark, btf_info(BTF_KIND_FUNC_PROTO, count + variadic, false));
}

static uint32_t tagged_node(struct dwarf_translator *translator, const struct die *die)
{
	uint32_t name = qualified_name_of(translator, die);
	bool declared = die_number(die, AT_DECLARATION);

	/* C++ can declare an enum so that its size is known. */
	if (declared && die->tag == DW_TAG_enumeration_type && die_has(die, AT_TYPE) &&
	    !language_is_c(translator->language))
		return node_of_type(translator, die);
	if (name)
		return node_of_tag(translator, die, name);
	return declared ? omit(translator, OMIT_TYPE) : node_of_body(translator, die, 0);
}

/* The DIE that a stub stands for. */
static struct die_ref stand_in(const struct die *die)
{
	return die_reference(die, die_has(die, AT_SIGNATURE) ? AT_SIGNATURE : AT_ORIGIN);
}

static bool is_stub(const struct die *die)
{
	return die_has(die, AT_SIGNATURE) ||
	       (die_has(die, AT_ORIGIN) && !die_has(die, AT_TYPE) && !die_has(die, AT_BYTE_SIZE));
}

static uint32_t qualifier_node(struct dwarf_translator *translator, unsigned kind,
			       const struct die *die)
{
	return plain_node(translator, kind, 0, node_of_type(translator, die));
}

uint32_t node_of_die(struct dwarf_translator *translator, const struct die *die)
{
	if (is_stub(die))
		return node_at(translator, stand_in(die));
	switch (die->tag) {
	case DW_TAG_base_type:
		return base_node(translator, die);
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		return pointer_node(translator, die);
	case DW_TAG_const_type:
		return qualifier_node(translator, BTF_KIND_CONST, die);
	case DW_TAG_volatile_type:
		return qualifier_node(translator, BTF_KIND_VOLATILE, die);
	case DW_TAG_restrict_type:
		return qualifier_node(translator, BTF_KIND_RESTRICT, die);
	case DW_TAG_atomic_type:
	case DW_TAG_subrange_type:
		return node_of_type(translator, die);
	case DW_TAG_typedef:
	case DW_TAG_template_alias:
		return typedef_node(translator, die);
	case DW_TAG_array_type:
		return dimensions_node(translator, die);
	case DW_TAG_subroutine_type:
		/* A value of a function type in Go is a pointer to a closure. */
		if (translator->language == DW_LANG_Go)
			return plain_node(translator, BTF_KIND_PTR, 0, 0);
		return node_of_prototype(translator, die, die_reference(die, AT_TYPE), false);
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type:
		return tagged_node(translator, die);
	case DW_TAG_ptr_to_member_type:
		return node_of_bytes(translator, type_size_at(die->ref));
	case DW_TAG_unspecified_type:
		return strstr(die_string(die, AT_NAME), "nullptr")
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
		fault_at(die->ref, "an entry with tag %#x is used as a type", die->tag);
		return 0;
	}
}

static bool is_transparent(uint32_t tag)
{
	return tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
	       tag == DW_TAG_restrict_type || tag == DW_TAG_atomic_type ||
	       tag == DW_TAG_template_alias;
}

void type_resolve(struct die_ref ref, struct die *type)
{
	die_read(ref, type);
	for (unsigned hops = 0; is_stub(type) || is_transparent(type->tag); hops++) {
		if (hops > TYPE_DEPTH_LIMIT)
			fault_at(ref, "the type contains itself");
		die_read(is_stub(type) ? stand_in(type) : die_reference(type, AT_TYPE), type);
	}
}

static uint64_t size_of_one(const struct die *type)
{
	struct die target;

	if (die_has(type, AT_BYTE_SIZE))
		return die_number(type, AT_BYTE_SIZE);
	switch (type->tag) {
	case DW_TAG_ptr_to_member_type:
		type_resolve(die_reference(type, AT_TYPE), &target);
		return type->ref.unit->header->address_size
		       << (target.tag == DW_TAG_subroutine_type);
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
	case DW_TAG_unspecified_type:
		return type->ref.unit->header->address_size;
	default:
		return 0;
	}
}

uint64_t type_size_at(struct die_ref ref)
{
	struct die type, range;
	uint64_t count = 1;

	type_resolve(ref, &type);
	for (unsigned hops = 0; type.tag == DW_TAG_array_type && hops < TYPE_DEPTH_LIMIT; hops++) {
		die_for_each_child(&range, &type)
			count *= element_count(&range);
		type_resolve(die_reference(&type, AT_TYPE), &type);
	}
	return count * size_of_one(&type);
}
