/* Reads the objects that clang made of src/bpf/, which are embedded in the program. */
#include <bpf/btf.h>
#include <gelf.h>

#include "bpf/objects.h"
#include "compile/object.h"

DEFINE_CLEANUP(Elf *, elf_end)
DEFINE_CLEANUP(struct btf *, btf__free)

struct object {
	struct arena *arena;
	Elf *elf;
	Elf_Data *symbols;
	size_t symbol_names, section_names;
};

static GElf_Shdr header_of(Elf_Scn *section)
{
	GElf_Shdr header = { 0 };

	gelf_getshdr(section, &header);
	return header;
}

static Elf_Scn *find_section(const struct object *object, const char *name)
{
	Elf_Scn *section = NULL;

	while ((section = elf_nextscn(object->elf, section))) {
		if (!strcmp(name, elf_strptr(object->elf, object->section_names,
					     header_of(section).sh_name)))
			break;
	}
	return section;
}

static const char *name_of(const struct object *object, const GElf_Sym *symbol)
{
	return arena_strdup(object->arena,
			    elf_strptr(object->elf, object->symbol_names, symbol->st_name));
}

static void read_references(const struct object *object, const GElf_Sym *owner,
			    Elf_Scn *relocations, struct object_function *function)
{
	Elf_Data *data = relocations ? elf_getdata(relocations, NULL) : NULL;
	GElf_Rel relocation;
	GElf_Sym symbol;

	for (int i = 0; data && gelf_getrel(data, i, &relocation); i++) {
		uint64_t offset = relocation.r_offset - owner->st_value;

		if (offset < owner->st_size &&
		    gelf_getsym(object->symbols, GELF_R_SYM(relocation.r_info), &symbol))
			vec_push_in(object->arena, &function->references,
				    { offset / sizeof(struct bpf_insn), name_of(object, &symbol) });
	}
}

static void read_parameters(const struct btf *btf, struct object_function *function)
{
	int id = btf__find_by_name_kind(btf, function->name, BTF_KIND_FUNC);
	const struct btf_type *prototype = btf__type_by_id(btf, btf__type_by_id(btf, id)->type);

	function->parameter_count = btf_vlen(prototype);
	for (uint32_t i = 0; i < function->parameter_count; i++) {
		const struct btf_type *type = btf__type_by_id(btf, btf_params(prototype)[i].type);

		function->parameters[i] =
			btf_is_ptr(type) ? btf__resolve_size(btf, type->type) : PARAMETER_SCALAR;
	}
}

static void read_section(const struct object *object, const struct btf *btf, const char *name,
			 bool verified_alone, struct map *functions)
{
	Elf_Scn *section = find_section(object, name);
	Elf_Scn *relocations = find_section(object, arena_printf(object->arena, ".rel%s", name));
	GElf_Sym symbol;

	for (int i = 0; section && gelf_getsym(object->symbols, i, &symbol); i++) {
		if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC ||
		    symbol.st_shndx != elf_ndxscn(section))
			continue;

		const char *code =
			(const char *)elf_getdata(section, NULL)->d_buf + symbol.st_value;
		struct object_function *function = ARENA_NEW(
			object->arena, struct object_function, .name = name_of(object, &symbol),
			.may_fall_into_loops = true, .verified_alone = verified_alone);

		function->code.items = arena_copy(object->arena, code, symbol.st_size);
		function->code.count = symbol.st_size / sizeof(struct bpf_insn);
		read_references(object, &symbol, relocations, function);
		if (verified_alone)
			read_parameters(btf, function);
		map_put_string(functions, function->name, function);
	}
}

static struct error *read_object(struct arena *arena, const struct embedded_object *embedded,
				 struct map *functions)
{
	CLEANUP(elf_end_at)
	Elf *elf = elf_memory((char *)embedded->start, embedded->end - embedded->start);
	struct object object = { .arena = arena, .elf = elf };

	if (!elf || elf_getshdrstrndx(elf, &object.section_names))
		return error_new("the embedded BPF runtime is damaged: %s", elf_errmsg(-1));

	Elf_Scn *symbols = find_section(&object, ".symtab");
	Elf_Data *types = elf_getdata(find_section(&object, ".BTF"), NULL);
	CLEANUP(btf__free_at)
	struct btf *btf = types ? btf__new(types->d_buf, types->d_size) : NULL;

	if (!btf)
		return error_new("the embedded BPF runtime was built without BTF");
	object.symbols = elf_getdata(symbols, NULL);
	object.symbol_names = header_of(symbols).sh_link;
	read_section(&object, btf, "routine", true, functions);
	read_section(&object, btf, "per_call", false, functions);
	return NULL;
}

struct error *runtime_load(struct arena *arena, struct map *functions)
{
	elf_version(EV_CURRENT);
	for (const struct embedded_object *object = runtime_objects; object->start; object++)
		TRY(read_object(arena, object, functions));
	return NULL;
}
