/* The kernel's variables, functions and enumerators. */
#include <bpf/btf.h>

#include "lang/checker.h"
#include "probe/kernel.h"
#include "probe/kernel_address.h"
#include "probe/kernel_variable.h"

static bool is_per_cpu(struct checker *checker, const char *module, const char *name)
{
	const struct btf *btf = NULL;

	error_free(type_store_btf(checker->types, module, &btf));

	uint32_t section =
		btf ? type_store_find_id(checker->types, btf, BTF_KIND_DATASEC, ".data..percpu")
		    : 0;

	if (!section)
		return false;

	const struct btf_type *raw = btf__type_by_id(btf, section);
	uint32_t variable = type_store_find_id(checker->types, btf, BTF_KIND_VAR, name);

	for (uint32_t i = 0; i < btf_vlen(raw); i++)
		if (btf_var_secinfos(raw)[i].type == variable)
			return true;
	return false;
}

/* BTF describes few variables, so a script or the library may declare the type with `extern`. */
static const struct type *type_of_symbol(struct checker *checker,
					 const struct kernel_symbol *symbol)
{
	const char *key = arena_printf(checker->arena, "`%s", symbol->name);
	const struct d_symbol *declared = find_own_symbol(checker, key);
	const struct type *type = NULL;

	if (declared)
		return declared->type;
	if (symbol->is_function)
		return type_function(checker->types, type_void(), (struct member_list){ 0 });
	error_free(type_of_kernel_symbol(checker->types, symbol->module, symbol->name, &type));
	declared = type ? NULL : find_symbol(checker, key);
	if (declared)
		return declared->type;
	return type ?: kernel_variable_type(checker->session->catalog, symbol) ?: type_integer(sizeof(uint64_t), false);
}

static void refuse_symbol(struct checker *checker, struct source_loc loc, const char *module,
			  const char *name)
{
	struct kernel_symbols symbols = { 0 };
	struct suggestion near = { name };
	bool has_module = !module, has_variables = false;

	error_free(kallsyms_all(kernel_symbols(checker->session->catalog), &symbols));
	for (const struct kernel_symbol *symbol = symbols.items;
	     symbol < symbols.items + symbols.count; symbol++) {
		has_variables |= !strcmp(symbol->name, "init_task");
		if (module && strcmp(symbol->module, module))
			continue;
		has_module = true;
		suggestion_offer(&near, symbol->name);
	}
	if (!has_module)
		fail(checker, loc, "D_IDENT_UNDEF", "the module %s is not loaded", module);
	else if (!has_variables)
		fail(checker, loc, "D_IDENT_UNDEF",
		     "%s is not among this kernel's symbols, which leave out variables: they need "
		     "CONFIG_KALLSYMS_ALL%s",
		     name, did_you_mean(checker->arena, &near));
	else
		fail(checker, loc, "D_IDENT_UNDEF", "%s has no symbol %s%s", module ?: "the kernel",
		     name, did_you_mean(checker->arena, &near));
}

/* NULL after a fault. */
static const struct kernel_symbol *find_kernel_symbol(struct checker *checker,
						      struct source_loc loc, const char *module,
						      const char *name)
{
	const struct kernel_symbol *symbol = NULL;

	if (!diagnose_error(&checker->session->diagnostics, loc, "D_IDENT_UNDEF",
			    kallsyms_find(kernel_symbols(checker->session->catalog), module, name,
					  &symbol)) &&
	    !symbol)
		refuse_symbol(checker, loc, module, name);
	return symbol;
}

/* A per-CPU variable means the copy of the CPU that the probe fired on. */
static struct expr *on_this_cpu(struct checker *checker, struct source_loc loc,
				struct expr *address)
{
	const struct kernel_symbol *offsets =
		find_kernel_symbol(checker, loc, NULL, "__per_cpu_offset");
	struct expr *table = new_integer(checker, loc, kernel_pointer(checker, address->type),
					 offsets ? (int64_t)offsets->address : 0);
	struct expr *entry = offset_pointer(checker, loc, OP_ADD, table,
					    new_builtin(checker, loc, BUILTIN_CPU, int_type()));

	return new_binary(checker, loc, OP_ADD, address, dereference(checker, loc, entry));
}

struct expr *check_foreign_enumerator(struct checker *checker, struct source_loc loc,
				      const char *module, const char *name)
{
	const struct type *type = find_foreign_enum(checker, module, name);
	struct enumerator_list enumerators =
		type ? type_enumerators(type) : (struct enumerator_list){ 0 };

	for (size_t i = 0; i < enumerators.count; i++) {
		int64_t value = enumerators.items[i].value;

		if (!strcmp(enumerators.items[i].name, name))
			return new_integer(checker, loc,
					   value == (int32_t)value
						   ? int_type()
						   : type_integer(type->size, type->is_signed),
					   value);
	}
	return NULL;
}

/* NULL leaves the name to the kernel, which may have a module named as a target's file is. */
static struct expr *check_module_member(struct checker *checker, struct source_loc loc,
					const char *module, const char *name)
{
	const struct kernel_symbol *symbol = NULL;
	bool has_module, is_program = !strcmp(module, "pid");
	struct expr *found = check_user_variable(checker, loc, module, name, &has_module)
				     ?: check_foreign_enumerator(checker, loc, module, name);

	if (found || !(has_module || is_program))
		return found;
	if (!is_program)
		error_free(kallsyms_find(kernel_symbols(checker->session->catalog), module, name,
					 &symbol));
	return symbol ? NULL : refuse_user_variable(checker, loc, module, name, has_module);
}

struct expr *check_function_address(struct checker *checker, const struct ast_node *node)
{
	uint64_t address = 0;

	diagnose_error(&checker->session->diagnostics, node->loc, "D_IDENT_UNDEF",
		       kernel_function_address(checker->session->catalog, node->name, &address));

	struct expr *result = new_integer(checker, node->loc, builtin_typedef(checker, "uintptr_t"),
					  (int64_t)address);

	notes_of(result)->is_test = true;
	return result;
}

struct expr *check_kernel_symbol(struct checker *checker, const struct ast_node *name)
{
	const char *backquote = strchr(name->name, '`');
	const char *module = backquote == name->name ? NULL
						     : arena_strndup(checker->arena, name->name,
								     backquote - name->name);
	struct expr *member =
		module ? check_module_member(checker, name->loc, module, backquote + 1) : NULL;

	if (member)
		return member;

	const struct kernel_symbol *symbol =
		find_kernel_symbol(checker, name->loc, module, backquote + 1);

	if (!symbol)
		return new_integer(checker, name->loc, int_type(), 0);

	const struct type *type = type_of_symbol(checker, symbol);
	struct expr *address = new_integer(checker, name->loc, value_type(checker, VALUE_ADDRESS),
					   (int64_t)symbol->address);

	if (!symbol->is_function && is_per_cpu(checker, symbol->module, symbol->name))
		address = on_this_cpu(checker, name->loc, address);
	if (type->kind != TYPE_FUNCTION)
		require_complete(checker, name->loc, "D_OP_INCOMPLETE", type);
	return dereference(checker, name->loc,
			   convert(checker, address, kernel_pointer(checker, type)));
}
