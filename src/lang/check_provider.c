/* The arguments of a probe that is declared in D, `fire`, and the clauses of sources. */
#include "lang/provider.h"

type_list declared_types(struct checker *checker, const struct declared_probe *probe, bool shown)
{
	const struct derivation *signature = shown ? &probe->syntax->shown : &probe->syntax->given;
	struct environment outer = checker->environment;

	checker->environment = (struct environment){ probe->provider->in_library };

	type_list types = check_parameters(checker, signature);

	checker->environment = outer;
	if (signature->variadic || types.count > MAX_PROBE_ARGUMENTS)
		fail(checker, signature->loc, "D_PROV_PRARGLEN",
		     "a probe has a fixed number of arguments, and at most %d",
		     MAX_PROBE_ARGUMENTS);
	for (size_t i = 0; !shown && i < types.count; i++) {
		/* A string travels as the address of its characters. */
		if (types.items[i]->kind == TYPE_STRING)
			types.items[i] = kernel_pointer(checker, value_type(checker, VALUE_CHAR));
		if (!type_is_scalar(types.items[i]))
			fail(checker, signature->parameters.items[i]->loc, "D_PROV_PRXLATOR",
			     "a probe takes integers, pointers and strings, not %s",
			     spell(checker, types.items[i]));
	}
	return types;
}

/* A translated argument comes from the native one of the same name or, if unnamed, position. */
static size_t origin_of(const struct probe_syntax *syntax, size_t index)
{
	const char *name = syntax->shown.parameters.items[index]->name;
	const declarator_list *given = &syntax->given.parameters;

	for (size_t i = 0; name && i < given->count; i++)
		if (given->items[i]->name && !strcmp(given->items[i]->name, name))
			return i;
	return name ? SIZE_MAX : index;
}

struct expr *declared_argument(struct checker *checker, struct source_loc loc,
			       const struct declared_probe *probe, size_t index)
{
	type_list given = declared_types(checker, probe, false);
	const struct type *type = declared_types(checker, probe, true).items[index];
	size_t origin = origin_of(probe->syntax, index);

	if (origin >= given.count)
		return fail(checker, probe->syntax->shown.parameters.items[index]->loc,
			    "D_PROV_PRARGLEN",
			    "no argument before the colon has this name or place");

	struct expr *raw = new_expr(checker, loc, EXPR_ARGUMENT, value_type(checker, VALUE_INT64));

	raw->integer = origin;

	struct expr *value = convert(checker, raw, given.items[origin]);

	return coerce(checker, value, type) ?: translate(checker, loc, value, type);
}

struct stmt *check_fire(struct checker *checker, const struct ast_node *node)
{
	const struct declared_probe *probe = source_serves(checker->source, node->name);
	struct stmt *stmt = new_stmt(checker, node->loc, STMT_FIRE);

	if (!probe) {
		fail(checker, node->loc, "D_IDENT_UNDEF",
		     "%s is not among the probes that this 'for' names", node->name);
		return stmt;
	}

	type_list types = declared_types(checker, probe, false);

	vec_for_each(argument, &node->list)
		vec_push_in(checker->arena, &stmt->operands, check_expression(checker, *argument));
	match_types(checker, node->loc, node->name, &stmt->operands, &types);
	if (node->condition && checker->options->scope)
		stmt->condition =
			check_condition(checker, node->condition, "D_PRED_SCALAR", "a condition");
	stmt->probe = catalog_probe_of(probe);
	return stmt;
}

static void want_sources_of(const probe_list *probes);

static void want_source(struct declared_source *source)
{
	source->is_wanted = true;
	for (size_t i = 0; source->chosen && i < source->chosen->count; i++)
		want_sources_of(&source->matches.items[i]);
}

/* The library declares a variable when it is first used. */
static bool is_of_use(const struct declared_source *source)
{
	const struct checker *checker = source->provider->checker;
	const char *variable = source->syntax->variable;

	return !variable || !source->provider->in_library ||
	       map_get_string(&checker->library_symbols, variable);
}

static void want_sources_of(const probe_list *probes)
{
	vec_for_each(probe, probes) {
		const struct declared_probe *declared = declared_probe_of(*probe);

		if (!declared)
			continue;
		vec_for_each(source, &declared->provider->sources)
			if (!source->is_wanted && source_serves(source, declared->name) &&
			    is_of_use(source))
				want_source(source);
	}
}

static void check_source(struct checker *checker, struct declared_source *source,
			 struct program *program, uint32_t number)
{
	size_t first = program->clauses.count;

	checker->environment = (struct environment){ source->provider->in_library };
	checker->source = source;
	for (size_t i = 0; i < source->chosen->count && !failed(checker); i++)
		check_clause(checker, source->chosen->items[i], number, &source->matches.items[i],
			     program);
	checker->source = NULL;
	checker->environment = (struct environment){ 0 };
	for (size_t i = first; i < program->clauses.count; i++)
		program->clauses.items[i]->is_source = true;
	source->is_checked = source->chosen->count;
}

void check_sources(struct checker *checker, struct program *program, uint32_t number)
{
	vec_for_each(provider, &checker->providers) {
		vec_for_each(source, &(*provider)->sources) {
			if (source->is_wanted && !source->is_checked) {
				choose_alternative(source);
				want_source(source);
			}
		}
	}
	vec_for_each(clause, &program->clauses)
		want_sources_of(&(*clause)->probes);
	vec_for_each(provider, &checker->providers)
		vec_for_each(source, &(*provider)->sources)
			if (source->is_wanted && source->chosen && !source->is_checked)
				check_source(checker, source, program, number);
}
