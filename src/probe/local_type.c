/*
 * Integers, pointers and arrays are made straight from DWARF. A structure is looked up by its name
 * and size: in the kernel's BTF, or else in the BTF that the file's own DWARF is converted to.
 */
#include "probe/local_type.h"

#include <dwarf.h>

#include "types/dwarf/convert.h"

enum {
	MAX_DEPTH = 16
};

struct local_conversion {
	struct catalog *catalog;
	struct code_module *module;
	enum address_space space;
};

static bool is_aggregate(int tag)
{
	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type ||
	       tag == DW_TAG_union_type || tag == DW_TAG_array_type;
}

static uint64_t size_of(Dwarf_Die *type)
{
	Dwarf_Word size;

	return dwarf_aggregate_size(type, &size) ? 0 : size;
}

unsigned local_scalar_size(const struct local_variable *local)
{
	Dwarf_Die type;

	return !local_type(local, &type) || is_aggregate(dwarf_tag(&type))
		       ? 0
		       : MIN(next_power_of_two(size_of(&type)), sizeof(uint64_t));
}

static void free_btf(void *btf)
{
	btf__free(btf);
}

static struct error *converted_btf(const struct local_conversion *conversion,
				   const struct btf **btf)
{
	struct elf_file *file = code_module_debug_file(conversion->module);
	struct catalog_state *state = catalog_state(conversion->catalog, file);
	struct btf *made = NULL;

	if (!state->value)
		TRY(dwarf_convert(file, &(struct convert_options){ .source_names = true }, &made,
				  &(struct omissions){ 0 }));
	*btf = state->value = state->value ?: made;
	state->destroy = free_btf;
	return NULL;
}

static bool fits(const struct type *type, uint64_t size)
{
	return type && (!size || type->size == size);
}

/* C++ names have their namespaces before them. */
static bool is_called(const char *full, const char *name)
{
	size_t extra = strlen(full) - strlen(name);

	return strlen(full) >= strlen(name) && !strcmp(full + extra, name) &&
	       (!extra || full[extra - 1] == ':');
}

static const struct type *find_in(const struct local_conversion *conversion, const struct btf *btf,
				  unsigned kind, const char *name, uint64_t size)
{
	for (uint32_t id = 1; id < btf__type_cnt(btf); id++) {
		const struct btf_type *raw = btf__type_by_id(btf, id);
		const struct type *type =
			btf_kind(raw) == kind &&
					is_called(btf__name_by_offset(btf, raw->name_off), name)
				? type_from_btf(conversion->catalog->types, btf, id,
						conversion->space)
				: NULL;

		if (fits(type, size))
			return type;
	}
	return NULL;
}

/* One without a tag goes by its typedef. */
static struct error *convert_record(const struct local_conversion *conversion, Dwarf_Die *die,
				    const char *alias, const struct type **type)
{
	struct type_store *store = conversion->catalog->types;
	const char *tag = dwarf_diename(die), *name = tag ?: alias;
	bool is_union = dwarf_tag(die) == DW_TAG_union_type;
	unsigned kind = !tag ? BTF_KIND_TYPEDEF : is_union ? BTF_KIND_UNION : BTF_KIND_STRUCT;
	const struct btf *btf = NULL;

	*type = NULL;
	for (int turn = 0; name && conversion->module->is_live && turn < 2 && !btf; turn++)
		error_free(type_store_btf(store, turn ? NULL : conversion->module->name, &btf));
	if (btf)
		*type = find_in(conversion, btf, kind, name, size_of(die));
	if (name && !*type && (!btf || strcmp(conversion->module->name, "vmlinux"))) {
		TRY(converted_btf(conversion, &btf));
		*type = find_in(conversion, btf, kind, name, size_of(die));
	}
	*type = *type ?: type_declare(store, is_union ? TYPE_UNION : TYPE_STRUCT, tag);
	return NULL;
}

static const struct type *number_type(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Word encoding = DW_ATE_signed;
	unsigned size = MIN(next_power_of_two(size_of(die)), sizeof(uint64_t));

	dwarf_formudata(dwarf_attr(die, DW_AT_encoding, &attribute), &encoding);
	if (encoding == DW_ATE_float && size >= sizeof(float))
		return type_float(size);
	/* The kernel's plain char may be unsigned, but D's is what makes a string. */
	return type_integer(size, encoding == DW_ATE_signed || encoding == DW_ATE_signed_char ||
					  !strcmp(dwarf_diename(die) ?: "", "char"));
}

static struct error *convert_target(const struct local_conversion *conversion, Dwarf_Die owner,
				    unsigned depth, const struct type **type)
{
	struct type_store *store = conversion->catalog->types;
	Dwarf_Attribute attribute;
	const char *alias = NULL;
	Dwarf_Die die = owner, plain;

	*type = type_void();
	if (depth > MAX_DEPTH || !local_type(&(struct local_variable){ .die = owner }, &plain))
		return NULL;
	for (unsigned hops = 0;
	     hops < MAX_DEPTH && die.addr != plain.addr &&
	     dwarf_formref_die(dwarf_attr_integrate(&die, DW_AT_type, &attribute), &die);
	     hops++)
		alias = dwarf_tag(&die) == DW_TAG_typedef ? dwarf_diename(&die) : alias;
	switch (dwarf_tag(&plain)) {
	case DW_TAG_base_type:
	case DW_TAG_enumeration_type:
		*type = number_type(&plain);
		return NULL;
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		TRY(convert_target(conversion, plain, depth + 1, type));
		*type = type_pointer(store, *type, conversion->space,
				     conversion->module->decoder->word_size);
		return NULL;
	case DW_TAG_array_type:
		TRY(convert_target(conversion, plain, depth + 1, type));
		*type = type_array(store, *type,
				   (*type)->size ? size_of(&plain) / (*type)->size : 0);
		return NULL;
	default:
		return is_aggregate(dwarf_tag(&plain))
			       ? convert_record(conversion, &plain, alias, type)
			       : NULL;
	}
}

struct error *local_d_type(struct catalog *catalog, struct code_module *module,
			   const struct local_variable *local, const struct type **type)
{
	struct local_conversion conversion = { catalog, module,
					       module->is_live ? SPACE_KERNEL : SPACE_USER };

	TRY(convert_target(&conversion, local->die, 0, type));
	if (!local_scalar_size(local))
		*type = type_pointer(catalog->types, *type, conversion.space,
				     module->decoder->word_size);
	if (!type_is_scalar(*type))
		return error_new("%s is of a type that D cannot read", local->name);
	return NULL;
}
