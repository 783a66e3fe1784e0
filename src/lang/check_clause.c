/* A clause as a whole, once for each group of its probes whose args[] have the same types. */
#include "lang/provider.h"

const char *spell_probe(struct checker *checker, const struct probe *probe)
{
	const struct probe_name *name = &probe->name;

	return arena_printf(checker->arena, "%s:%s:%s:%s", name->provider, name->module,
			    name->function, name->name);
}

type_list argument_types(struct checker *checker, struct source_loc loc, const struct probe *probe)
{
	type_list types = { 0 };

	if (probe->provider->argument_types && !failed(checker))
		diagnose_error(
			&checker->session->diagnostics, loc, "D_ARGS_TYPE",
			probe->provider->argument_types(checker->session->catalog, probe, &types));
	return types;
}

size_t argument_word(struct checker *checker, struct source_loc loc, const struct probe *probe,
		     size_t index)
{
	size_t word = index;

	if (probe->provider->argument_word && !failed(checker))
		diagnose_error(&checker->session->diagnostics, loc, "D_ARGS_TYPE",
			       error_wrap(probe->provider->argument_word(checker->session->catalog,
									 probe, index, &word),
					  "cannot read args[%zu] of %s", index,
					  spell_probe(checker, probe)));
	return word;
}

static bool is_empty(const struct ast_node *node)
{
	vec_for_each(child, &node->list)
		if (node->kind == NODE_BLOCK && !is_empty(*child))
			return false;
	return node->kind == NODE_BLOCK;
}

static void check_body(struct checker *checker, const struct item *item, struct clause *clause)
{
	checker->clause.speculated = checker->clause.committed = checker->clause.recorded = false;
	clause->body = (stmt_list){ 0 };
	vec_for_each(statement, &item->body->list) {
		if (failed(checker))
			return;

		size_t sound = clause->body.count;

		check_statement(checker, *statement, &clause->body);
		if (!failed(checker))
			continue;
		clause->body.count = sound;
		checker->clause.is_incomplete |= assigns(*statement);
		excuse_missing_probe(checker);
	}
	if (is_empty(item->body) || (clause->body.count == 1 && clause->body.items[0]->action &&
				     checker->clause.speculated))
		vec_push_in(checker->arena, &clause->body,
			    new_action(checker, item->loc, ACTION_DEFAULT));
}

static void check_predicate(struct checker *checker, const struct item *item, struct clause *clause)
{
	if (!item->predicate)
		return;
	checker->clause.conditionals++;
	clause->predicate =
		check_condition(checker, item->predicate, "D_PRED_SCALAR", "a predicate");
	postpone_unassigned(checker);
	checker->clause.conditionals--;
	if (failed(checker)) {
		clause->predicate = NULL;
		checker->clause.is_incomplete |= assigns(item->predicate);
	}
	excuse_missing_probe(checker);
}

/*
 * A predicate, an `if` or a loop may read a variable that the clause assigns only later, as in /n
 * == 0/ { n++; }. Such a clause is checked twice, the first time just to learn the types.
 */
static void check_parts(struct checker *checker, const struct item *item, struct clause *clause)
{
	checker->clause.first_pass = true;
	check_predicate(checker, item, clause);
	check_body(checker, item, clause);
	checker->clause.first_pass = false;
	if (!checker->clause.postponed)
		return;
	forget_failure(checker);
	check_predicate(checker, item, clause);
	check_body(checker, item, clause);
}

struct clause *check_clause_for(struct checker *checker, struct clause_state state, uint32_t number)
{
	struct clause *clause =
		ARENA_NEW(checker->arena, struct clause, number, position_of(state.item->loc));

	checker->clause = state;
	check_parts(checker, state.item, clause);
	return clause;
}

static bool misses_name(const struct checker *checker)
{
	return failed_with(checker, "D_IDENT_UNDEF") || failed_with(checker, "D_VAR_UNDEF");
}

static bool has_guesses_to_make(const struct checker *checker)
{
	return checker->unmatched.count && !vec_last(&checker->unmatched).is_guessed;
}

static struct clause *check_for(struct checker *checker, const struct item *item, uint32_t number,
				const struct probe *probe, const probe_list *all)
{
	struct clause_state fresh = { probe, .all_probes = all, .item = item };
	struct clause *clause = check_clause_for(checker, fresh, number);

	if (misses_name(checker) && has_guesses_to_make(checker)) {
		forget_failure(checker);
		guess_unmatched(checker);
		clause = check_clause_for(checker, fresh, number);
	}
	if (failed(checker) && checker->clause.guess_read)
		diagnose_context(&checker->session->diagnostics, (struct source_loc){ 0 },
				 "%s is assigned from args[] where there is no probe, so its type "
				 "is not known; declare it",
				 checker->clause.guess_read);
	else if (!probe && checker->clause.is_incomplete)
		vec_push_in(checker->arena, &checker->unmatched, { item, clause });
	return clause;
}

/* Fills `key` with the types of what the clause reads, and with how its arguments are made. */
static void read_types(struct checker *checker, struct source_loc loc, const struct probe *probe,
		       const struct clause_state *read, const void **key)
{
	uint32_t arguments = read->arguments_read;
	type_list types = arguments ? argument_types(checker, loc, probe) : (type_list){ 0 };

	for (size_t i = 0; i < MAX_PROBE_ARGUMENTS; i++) {
		bool is_read = arguments & 1U << i && i < types.count;

		*key++ = is_read ? types.items[i] : NULL;
		*key++ = is_read ? (void *)argument_word(checker, loc, probe, i) : NULL;
	}
	*key++ = arguments && declared_probe_of(probe) ? declared_probe_of(probe)->syntax : NULL;
	*key++ = read->names_arguments ? arguments_signature(checker, loc, probe) : NULL;
	vec_for_each(name, &read->names_read)
		*key++ = named_type(checker, loc, probe, *name);
}

void check_clause(struct checker *checker, const struct item *item, uint32_t number,
		  const probe_list *probes, struct program *program)
{
	CLEANUP(map_free) struct map groups = { 0 };
	struct clause *first =
		check_for(checker, item, number, probes->count ? probes->items[0] : NULL, probes);
	struct clause_state read = checker->clause;
	size_t key_size = (2 * MAX_PROBE_ARGUMENTS + 2 + read.names_read.count) * sizeof(void *);
	const void **key = arena_alloc(checker->arena, key_size);

	/* The compiler sets its storage aside at the start, even if it has no probe yet. */
	if (checker->session->catalog->may_match_later) {
		first->may_gain_probes = true;
		if (!probes->count)
			vec_push_in(checker->arena, &program->clauses, first);
	}
	for (size_t i = 0; i < probes->count && !failed(checker); i++) {
		const struct probe *probe = probes->items[i];

		read_types(checker, item->loc, probe, &read, key);

		struct clause **group = (struct clause **)map_slot(&groups, key, key_size);

		if (!*group) {
			*group = i ? check_for(checker, item, number, probe, probes) : first;
			vec_push_in(checker->arena, &program->clauses, *group);
		}
		vec_push_in(checker->arena, &(*group)->probes, probe);
	}
	if (failed(checker) && read.arguments_read && probes->count > 1)
		diagnose_context(&checker->session->diagnostics, (struct source_loc){ 0 },
				 "args[] are those of %s",
				 spell_probe(checker, checker->clause.probe));
	checker->clause = (struct clause_state){ 0 };
}
