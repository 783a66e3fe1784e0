#include "lang/script.h"

#include "lang/provider.h"

/* A clause as it was written, and the probes that it has been checked for. */
struct written_clause {
	const struct item *item;
	struct map probes;
};

struct script_source {
	item_list items;
	size_t matched;
};

struct script {
	struct parse_session session;
	struct vocabulary vocabulary;
	struct checker checker;
	struct program program;
	VEC(struct script_source) sources;
	size_t sources_checked;
	VEC(struct written_clause) clauses;
	uint64_t rematch_rounds;
};

struct script *script_create(const struct script_settings *settings)
{
	struct script *script = xcalloc(1, sizeof(*script));
	struct parse_session *session = &script->session;

	*session = (struct parse_session){
		.diagnostics.options = settings->options,
		.catalog = settings->catalog,
		.options = settings->options,
		.name = settings->name ?: "dowse",
		.arguments = settings->arguments,
	};
	while (session->arguments && session->arguments[session->argument_count])
		session->argument_count++;
	script->vocabulary =
		(struct vocabulary){ .is_type = checker_knows_type, .context = &script->checker };
	script->checker = (struct checker){
		.session = session,
		.arena = &session->arena,
		.types = settings->catalog->types,
		.options = settings->options,
		.library = library_create(session, checker_knows_type, &script->checker),
		.vocabulary = &script->vocabulary,
		.program = &script->program,
	};
	announce_library_providers(&script->checker);
	return script;
}

void script_destroy(struct script *script)
{
	vec_for_each(clause, &script->clauses)
		map_free(&clause->probes);
	library_destroy(script->checker.library);
	checker_free(&script->checker);
	vocabulary_free(&script->vocabulary);
	arena_free(&script->session.arena);
	free(script);
}

static struct error *add_source(struct script *script, const struct source *source,
				enum description_field field)
{
	struct parse_session *session = &script->session;
	item_list items = parse(session, source, &script->vocabulary, field);

	if (!items.count && !session->options->empty)
		diagnose(&session->diagnostics, (struct source_loc){ source->name, NULL, 1, 1 },
			 "D_EMPTY", "the script is empty");
	vec_push_in(&session->arena, &script->sources, (struct script_source){ items });
	return diagnostics_take(&session->diagnostics);
}

struct error *script_add_text(struct script *script, const char *label, const char *text,
			      enum description_field field)
{
	struct source source = { 0 };

	TRY(source_from_bytes(&script->session.arena, label, text, strlen(text), &source));
	return add_source(script, &source, field);
}

struct error *script_add_file(struct script *script, const char *path)
{
	struct parse_session *session = &script->session;
	struct source source = { 0 };

	TRY(source_from_file(&session->arena, path, &source));
	if (session->options->cpp)
		TRY(source_preprocess(&session->arena, session->options, &source));
	return add_source(script, &source, DESCRIBES_NAME);
}

/* The probes that the clause's descriptions match, and that it has not met before. */
static probe_list new_probes(struct checker *checker, struct written_clause *clause)
{
	probe_list matches = { 0 }, fresh = { 0 };

	vec_for_each(description, &clause->item->descriptions)
		if (!failed(checker))
			match_description(checker, description,
					  !checker->options->zdefs && !checker->started, &matches);
	vec_for_each(probe, &matches) {
		void **known = map_slot(&clause->probes, probe, sizeof(*probe));

		if (!*known)
			vec_push_in(checker->arena, &fresh, *probe);
		*known = (void *)*probe;
	}
	return fresh;
}

static probe_list match_again(struct script *script, struct written_clause *clause)
{
	struct catalog *catalog = script->session.catalog;

	catalog->rematch_round = script->rematch_rounds;

	probe_list probes = new_probes(&script->checker, clause);

	catalog->rematch_round = 0;
	return probes;
}

static void check_item(struct script *script, struct script_source *source, const struct item *item,
		       struct program *program)
{
	struct checker *checker = &script->checker;

	if (item->kind == ITEM_PROVIDER) {
		declare_provider(checker, item);
		return;
	}
	if (item->kind != ITEM_CLAUSE) {
		declare(checker, item);
		return;
	}
	vec_push_in(checker->arena, &script->clauses, (struct written_clause){ item });

	checker->session->catalog->may_match_later = false;

	probe_list probes = new_probes(checker, &vec_last(&script->clauses));

	source->matched += probes.count;
	if (!failed(checker))
		check_clause(checker, item, script->clauses.count - 1, &probes, program);
}

static void check_new_sources(struct script *script, struct program *program)
{
	while (script->sources_checked < script->sources.count) {
		struct script_source *source = &script->sources.items[script->sources_checked++];

		vec_for_each(item, &source->items)
			if (!failed(&script->checker))
				check_item(script, source, *item, program);
	}
}

void script_expect_clauses(struct script *script)
{
	script->program.may_gain_clauses = true;
}

static struct error *finish(struct checker *checker)
{
	if (checker->destructive && !checker->options->destructive)
		fail(checker, checker->destructive_loc, "D_DESTRUCTIVE",
		     "%s() changes the system, and destructive actions are not allowed without -w",
		     checker->destructive);
	checker->started = true;
	return diagnostics_take(&checker->session->diagnostics);
}

struct error *script_check(struct script *script, struct program **program)
{
	struct parse_session *session = &script->session;

	announce_library_providers(&script->checker); /* a pragma may have added a folder */
	check_new_sources(script, &script->program);
	guess_unmatched(&script->checker);
	check_sources(&script->checker, &script->program, script->clauses.count);
	if (session->argument_count && !session->last_argument_used && !session->options->argref)
		diagnose(&session->diagnostics, (struct source_loc){ 0 }, "D_MACRO_UNUSED",
			 "the argument '%s' is left over: the script does not use $%zu",
			 session->arguments[session->argument_count - 1], session->argument_count);
	*program = &script->program;
	return finish(&script->checker);
}

struct error *script_check_new_probes(struct script *script, struct program **added)
{
	struct checker *checker = &script->checker;
	struct program *program = arena_alloc(checker->arena, sizeof(*program));
	size_t variables = script->program.variables.count;

	checker->nodes = 0;
	script->rematch_rounds++;
	for (size_t i = 0; i < script->clauses.count && !failed(checker); i++) {
		probe_list probes = match_again(script, &script->clauses.items[i]);
		const struct item *item = script->clauses.items[i].item;

		if (probes.count)
			refuse_incomplete(checker, item);
		if (!probes.count || failed(checker))
			continue;
		check_clause(checker, item, i, &probes, program);
		explain_late_failure(checker, item);
	}
	check_new_sources(script, program);
	check_sources(checker, program, script->clauses.count);
	if (script->program.variables.count != variables)
		fail(checker, (struct source_loc){ 0 }, "D_UNKNOWN",
		     "the variable %s was not in use when tracing began",
		     script->program.variables.items[variables]->name);
	program->variables = script->program.variables;
	program->aggregations = script->program.aggregations;
	*added = program;
	return finish(checker);
}

size_t script_matched(const struct script *script, size_t source)
{
	return script->sources.items[source].matched;
}

const char *script_first_description(const struct script *script, size_t source)
{
	vec_for_each(item, &script->sources.items[source].items)
		if ((*item)->kind == ITEM_CLAUSE)
			return (*item)->descriptions.items[0].text;
	return NULL;
}

const char *script_unmatched_description(const struct script *script)
{
	vec_for_each(clause, &script->clauses)
		if (!clause->probes.entries.count)
			return clause->item->descriptions.items[0].text;
	return NULL;
}
