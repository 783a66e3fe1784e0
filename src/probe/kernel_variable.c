#include "probe/kernel_variable.h"

#include <dwarf.h>

#include "elf/variables.h"
#include "probe/instruction.h"
#include "probe/local_type.h"

static struct code_module *module_named(struct catalog *catalog, const char *name)
{
	const code_module_list *modules;
	struct kernel_code *kernel;

	error_report(instruction_kernel(catalog, &kernel));
	error_free(kernel_code_modules(kernel, &modules));
	vec_for_each(module, modules) {
		if (!strcmp((*module)->name, name))
			return *module;
	}
	return NULL;
}

/* Of several static variables with one name, only the address tells which is meant. */
static struct elf_variable *choose(struct code_module *module, const elf_variable_list *variables,
				   const struct kernel_symbol *symbol)
{
	uint64_t address;

	vec_for_each(variable, variables) {
		if (variable->place == PLACE_MEMORY &&
		    (variables->count == 1 || (symbol->is_global && variable->is_external) ||
		     (code_module_from_debug_address(module, variable->value, &address) &&
		      address == symbol->address)))
			return variable;
	}
	return NULL;
}

static const struct type *search(struct catalog *catalog, const struct kernel_symbol *symbol)
{
	struct code_module *module = module_named(catalog, symbol->module);
	struct elf_file *file = module ? code_module_debug_file(module) : NULL;
	elf_variable_list variables = { 0 };
	const struct type *type = NULL;
	Dwarf_Attribute attribute;
	Dwarf_Die die;

	if (file)
		elf_file_variables(file, symbol->name, &catalog->arena, &variables);

	struct elf_variable *variable = choose(module, &variables, symbol);

	if (variable && variable->die.addr &&
	    dwarf_formref_die(dwarf_attr_integrate(&variable->die, DW_AT_type, &attribute), &die))
		error_report(die_d_type(catalog->types, module, &die, &type));
	return type && type->kind != TYPE_VOID ? type : NULL;
}

/* A search reads all of a file's DWARF, and a clause may be checked many times. */
const struct type *kernel_variable_type(struct catalog *catalog, const struct kernel_symbol *symbol)
{
	if (!catalog_state(catalog, symbol)->value) {
		const struct type *type = search(catalog, symbol);

		catalog_state(catalog, symbol)->value = (void *)(type ?: type_void());
	}

	const struct type *kept = catalog_state(catalog, symbol)->value;

	return kept->kind == TYPE_VOID ? NULL : kept;
}
