#include "probe/local_type.h"

#include "types/program.h"

/* A module's DWARF may only declare a struct that the kernel's BTF defines. */
static const struct type *prefer_kernel_btf(struct type_store *store, const char *module,
					    const struct type *type)
{
	const struct type *known = NULL;

	if (type->kind == TYPE_POINTER)
		return type_pointer(store, prefer_kernel_btf(store, module, type->target),
				    type->space, type->size);
	if (!type_is_record(type) || !type->name)
		return type;

	AUTO_FREE char *name =
		xasprintf("%s %s", type->kind == TYPE_UNION ? "union" : "struct", type->name);

	error_free(type_find_kernel(store, module, name, &known));
	if (!known)
		error_free(type_find_kernel(store, "vmlinux", name, &known));
	return known && (!type->size || known->size == type->size) ? known : type;
}

struct error *die_d_type(struct type_store *store, struct code_module *module, Dwarf_Die *type_die,
			 const struct type **type)
{
	TRY(program_type_at(store, code_module_debug_file(module), type_die,
			    module->is_live ? SPACE_KERNEL : SPACE_USER, type));
	if (module->is_live)
		*type = prefer_kernel_btf(store, module->name, *type);
	return NULL;
}

struct error *local_d_type(struct type_store *store, struct code_module *module,
			   const struct local_variable *local, const struct type **type)
{
	Dwarf_Die die;

	*type = type_void();
	return local_type(local, &die) ? die_d_type(store, module, &die, type) : NULL;
}
