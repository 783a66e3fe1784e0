/* A traced program's variables: pid`limit, libc`environ. */
#include "lang/checker.h"
#include "probe/user_variable.h"

static struct expr *address_of_variable(struct checker *checker, struct source_loc loc,
					const struct user_variable *variable)
{
	const struct type *word = value_type(checker, VALUE_ADDRESS);
	const uint64_t file[] = { variable->device, variable->inode, variable->code_page };
	struct expr *code = new_builtin(checker, loc, BUILTIN_USER_CODE, word);

	for (size_t i = 0; i < ARRAY_SIZE(file); i++)
		add_operand(checker, code, new_integer(checker, loc, word, (int64_t)file[i]));
	return new_binary(checker, loc, OP_ADD, code,
			  new_integer(checker, loc, word, (int64_t)variable->value));
}

static struct expr *read_variable(struct checker *checker, struct source_loc loc, const char *name,
				  const struct user_variable *variable)
{
	const struct d_symbol *declared =
		find_own_symbol(checker, arena_printf(checker->arena, "`%s", name));
	const struct type *type = declared ? declared->type : variable->type;

	if (variable->is_constant)
		return new_integer(checker, loc, variable->type, (int64_t)variable->value);
	require_complete(checker, loc, "D_OP_INCOMPLETE", type);
	return dereference(
		checker, loc,
		convert(checker, address_of_variable(checker, loc, variable),
			type_pointer(checker->types, type, SPACE_USER, sizeof(uint64_t))));
}

struct expr *check_user_variable(struct checker *checker, struct source_loc loc, const char *module,
				 const char *name, bool *has_module)
{
	const probe_list *probes = checker->clause.all_probes ?: &(probe_list){ 0 };
	struct user_variable variable;

	*has_module = false;
	if (checker->environment.in_library || !strcmp(module, "vmlinux") || failed(checker))
		return NULL;
	if (diagnose_error(&checker->session->diagnostics, loc, "D_IDENT_UNDEF",
			   user_variable_find(checker->session->catalog, probes, module, name,
					      &variable, has_module)))
		return new_integer(checker, loc, int_type(), 0);
	return variable.type ? read_variable(checker, loc, name, &variable) : NULL;
}

struct expr *refuse_user_variable(struct checker *checker, struct source_loc loc,
				  const char *module, const char *name, bool has_module)
{
	if (!has_module)
		return fail(checker, loc, "D_IDENT_UNDEF",
			    "pid`%s needs a program: give -c or -p, or probe only one file", name);
	if (strcmp(module, "pid"))
		return fail(checker, loc, "D_IDENT_UNDEF",
			    "%s has no variable %s in its symbols or DWARF", module, name);
	return fail(
		checker, loc, "D_IDENT_UNDEF",
		"the program has no variable %s in its symbols or DWARF; for a library's, write "
		"LIBRARY`%s",
		name, name);
}
