/* print(args): all of a probe's arguments, as the members of one struct. */
#include "base/text.h"
#include "lang/provider.h"

typedef const char *argument_names[MAX_PROBE_ARGUMENTS];

static void find_names(struct checker *checker, struct source_loc loc, const struct probe *probe,
		       argument_names names)
{
	const struct declared_probe *declared = declared_probe_of(probe);
	const declarator_list *shown = declared ? &declared->syntax->shown.parameters : NULL;

	for (size_t i = 0; shown && i < MIN(shown->count, MAX_PROBE_ARGUMENTS); i++)
		names[i] = shown->items[i]->name;
	if (probe->provider->argument_names && !failed(checker))
		diagnose_error(&checker->session->diagnostics, loc, "D_ARGS_TYPE",
			       error_wrap(probe->provider->argument_names(checker->session->catalog,
									  probe, names),
					  "cannot print the arguments of %s",
					  spell_probe(checker, probe)));

	/* A declared probe may show one value in two ways, under one name. */
	for (size_t i = MAX_PROBE_ARGUMENTS; i--;) {
		bool is_usable = names[i] && *names[i];

		for (size_t earlier = 0; earlier < i && is_usable; earlier++)
			is_usable = !names[earlier] || strcmp(names[earlier], names[i]);
		if (!is_usable)
			names[i] = arena_printf(checker->arena, "arg%zu", i);
	}
}

/* One that BPF cannot reach, such as a double, still gets its name and type. */
static struct expr *argument_value(struct checker *checker, struct source_loc loc, size_t index,
				   const struct type *type)
{
	struct expr *value = check_typed_argument(checker, loc, (int64_t)index);

	if (notes_of(value)->translation)
		return translate_whole(checker, value);
	if (!failed_with(checker, "D_ARGS_TYPE"))
		return value;
	forget_failure(checker);
	value = new_string(checker, loc, "(not readable)");
	value->type = type_alias(checker->types, value->type, spell(checker, type));
	return value;
}

static struct expr *gather(struct checker *checker, struct source_loc loc, const type_list *types,
			   const argument_names names)
{
	const struct type *record = type_declare(checker->types, TYPE_STRUCT, "args");
	struct expr *whole = new_expr(checker, loc, EXPR_STRUCT, record);
	struct member members[MAX_PROBE_ARGUMENTS];
	size_t count = 0;

	for (; count < MIN(types->count, MAX_PROBE_ARGUMENTS) && !failed(checker); count++) {
		struct expr *value = argument_value(checker, loc, count, types->items[count]);

		members[count] = (struct member){ names[count], value->type };
		add_operand(checker, whole, value);
	}
	type_define_record(record, (struct member_list){ members, count });
	whole->members = type_members(record).items;
	return whole;
}

struct expr *check_all_arguments(struct checker *checker, const struct ast_node *node)
{
	const struct probe *probe = checker->clause.probe;
	uint32_t read_before = checker->clause.arguments_read;
	argument_names names = { 0 };

	if (node->kind != NODE_NAME || node->scope != SCOPE_GLOBAL || strcmp(node->name, "args"))
		return NULL;
	if (!probe)
		return check_typed_argument(checker, node->loc, 0);

	type_list types = argument_types(checker, node->loc, probe);

	if (!types.count && probe->provider->insns && !probe->provider->argument_names)
		return check_typed_argument(checker, node->loc, 0);
	find_names(checker, node->loc, probe, names);

	struct expr *whole = gather(checker, node->loc, &types, names);

	checker->clause.arguments_read = read_before; /* the signature tells probes apart instead */
	checker->clause.prints_arguments = true;
	return whole;
}

const void *arguments_signature(struct checker *checker, struct source_loc loc,
				const struct probe *probe)
{
	type_list types = argument_types(checker, loc, probe);
	CLEANUP(text_free) struct text text = { 0 };
	argument_names names = { 0 };

	if (declared_probe_of(probe))
		return declared_probe_of(probe)->syntax;
	find_names(checker, loc, probe, names);
	text_puts(&text, "args");
	for (size_t i = 0; i < MIN(types.count, MAX_PROBE_ARGUMENTS); i++) {
		size_t word = i;

		if (probe->provider->argument_word)
			error_free(probe->provider->argument_word(checker->session->catalog, probe,
								  i, &word));
		text_printf(&text, " %s %p %zu", names[i], (const void *)types.items[i], word);
	}

	void **signature = map_slot(&checker->signatures, text.bytes, text.length);

	return *signature = *signature ?: (void *)probe;
}
