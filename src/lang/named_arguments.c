/* A probe's arguments by their names: args->NAME for one, and print(args) for all. */
#include "base/text.h"
#include "lang/provider.h"

typedef const char *argument_names[MAX_PROBE_ARGUMENTS];

/* One that has no name is called argN. */
static void find_names(struct checker *checker, struct source_loc loc, const struct probe *probe,
		       argument_names names)
{
	if (!failed(checker))
		diagnose_error(
			&checker->session->diagnostics, loc, "D_ARGS_TYPE",
			error_wrap(probe_argument_names(checker->session->catalog, probe, names),
				   "cannot name the arguments of %s", spell_probe(checker, probe)));
	for (size_t i = 0; i < MAX_PROBE_ARGUMENTS; i++)
		names[i] = names[i] ?: arena_printf(checker->arena, "arg%zu", i);
}

static bool is_args(const struct ast_node *node)
{
	return node->kind == NODE_NAME && node->scope == SCOPE_GLOBAL &&
	       !strcmp(node->name, "args");
}

/* Probes may have a name at different places, so their signatures tell them apart instead. */
static void note_names_read(struct checker *checker, uint32_t indexes_read)
{
	checker->clause.arguments_read = indexes_read;
	checker->clause.names_arguments = true;
}

static struct expr *refuse_name(struct checker *checker, const struct ast_node *member,
				const argument_names names, size_t count)
{
	CLEANUP(text_free) struct text known = { 0 };

	for (size_t i = 0; i < count; i++)
		text_printf(&known, "%s%s", i ? ", " : "", names[i]);
	return fail(checker, member->loc, "D_ARGS_IDX", "%s has no argument %s; it has %s",
		    spell_probe(checker, checker->clause.probe), member->name,
		    count ? text_string(&known) : "none with a type");
}

struct expr *check_named_argument(struct checker *checker, const struct ast_node *member)
{
	const struct probe *probe = checker->clause.probe;
	uint32_t read_before = checker->clause.arguments_read;
	argument_names names = { 0 };

	if (!is_args(member->left))
		return NULL;
	if (!probe)
		return check_typed_argument(checker, member->loc, 0);

	type_list types = argument_types(checker, member->loc, probe);
	size_t index = 0, count = MIN(types.count, MAX_PROBE_ARGUMENTS);

	find_names(checker, member->loc, probe, names);
	while (index < count && strcmp(names[index], member->name))
		index++;
	if (index == count)
		return refuse_name(checker, member, names, count);

	struct expr *value = check_typed_argument(checker, member->loc, (int64_t)index);

	note_names_read(checker, read_before);
	return value;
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

	if (!is_args(node))
		return NULL;
	if (!probe)
		return check_typed_argument(checker, node->loc, 0);

	type_list types = argument_types(checker, node->loc, probe);

	if (!types.count && probe->provider->insns && !probe->provider->argument_names)
		return check_typed_argument(checker, node->loc, 0);
	find_names(checker, node->loc, probe, names);

	struct expr *whole = gather(checker, node->loc, &types, names);

	note_names_read(checker, read_before);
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
