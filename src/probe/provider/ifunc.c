/*
 * The resolver is read, not run: its targets are the functions whose addresses it takes. A process
 * calls only one of them, so probing them all needs no process, and is right for every process.
 */
#include "probe/provider/ifunc.h"

#include "symbolize/stripped_function.h"

/* In a stripped library the targets have no symbols, but their FDEs give their bounds. */
static const struct symbol *
function_starting_at(struct elf_file *file, const struct code_function *resolver, uint64_t address)
{
	struct code_module *module = resolver->module;
	const struct symbol *symbol = symbol_at(module->symbols, address);

	if (symbol)
		return symbol->address == address && symbol->kind == SYMBOL_FUNCTION ? symbol
										     : NULL;
	symbol = stripped_function_at(file, address);
	if (!symbol || symbol->address != address)
		return NULL;

	/* A zeroed second symbol ends the search for aliases. */
	struct symbol *made = arena_array(&module->arena, 2, sizeof(*made));

	*made = (struct symbol){ resolver->symbol->name, address, symbol->size };
	return made;
}

/* A resolver that looks up a vDSO function by name takes only its fallback's address. */
static bool names_vdso_function(const struct elf_file *file, uint64_t address)
{
	char start[sizeof("__kernel_")] = "";
	uint64_t offset;

	if (elf_file_offset_of(file, address, &offset))
		error_free(elf_file_copy(file, offset, start, sizeof(start) - 1));
	return !strncmp(start, "__vdso_", strlen("__vdso_")) || !strcmp(start, "__kernel_");
}

struct error *ifunc_targets(struct elf_file *file, const struct code_function *resolver,
			    function_list *targets)
{
	vec_for_each(node, &resolver->cfg->nodes) {
		uint64_t address = resolver_address_taken(file, &node->instruction);
		bool is_new = address;

		if (address && names_vdso_function(file, address))
			return error_new("%s is an IFUNC that resolves into the vDSO, which cannot "
					 "be probed",
					 resolver->symbol->name);
		vec_for_each(known, targets)
			is_new &= (*known)->symbol->address != address;

		const struct symbol *symbol =
			is_new ? function_starting_at(file, resolver, address) : NULL;
		const struct code_function *target;

		if (!symbol)
			continue;
		TRY(code_module_function(resolver->module, symbol, &target));
		vec_push_in(&resolver->module->arena, targets, target);
	}
	if (!targets->count)
		return error_new(
			"%s is an IFUNC, and its resolver does not show what it resolves to; "
			"probe that function by its own name",
			resolver->symbol->name);
	return NULL;
}
