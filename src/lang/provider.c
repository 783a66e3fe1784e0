#include "lang/provider.h"

#include "probe/kernel.h"

static struct error *match(struct catalog *catalog, const struct provider *base,
			   const struct probe_name *pattern, probe_list *matches);

static struct declared_probe *find_probe(const struct declared_provider *provider, const char *name)
{
	vec_for_each(probe, &provider->probes)
		if (!strcmp(probe->name, name))
			return probe;
	return NULL;
}

const struct declared_probe *declared_probe_of(const struct probe *probe)
{
	return probe && probe->provider->match == match ? probe->detail : NULL;
}

static struct probe_name full_name(const struct declared_provider *provider, const char *name)
{
	const char *colon = strchr(name, ':');

	if (colon)
		return (struct probe_name){
			provider->provider.name,
			arena_strndup(provider->checker->arena, name, colon - name), "", colon + 1
		};
	return (struct probe_name){ provider->provider.name,
				    provider->in_library ? KERNEL_MODULE_NAME : "", "", name };
}

const struct probe *catalog_probe_of(const struct declared_probe *declared)
{
	const struct declared_provider *provider = declared->provider;
	struct probe_name name = full_name(provider, declared->name);
	struct probe *probe =
		catalog_probe(provider->checker->session->catalog, &provider->provider, &name, 0);

	probe->detail = declared;
	return probe;
}

const struct declared_probe *source_serves(const struct declared_source *source, const char *name)
{
	vec_for_each(served, &source->syntax->names)
		if (!strcmp(served->text, name))
			return find_probe(source->provider, name);
	return NULL;
}

static bool condition_holds(struct checker *checker, const struct source_syntax *source)
{
	if (!source->condition)
		return true;

	const struct expr *value = check_expression(checker, source->condition);

	if (is_constant(value))
		return value->integer;
	fail(checker, source->condition->loc, "D_PROV_INCOMPAT",
	     "a source's condition must be an integer constant");
	return false;
}

static void define(struct declared_provider *provider, const struct provider_syntax *syntax)
{
	struct checker *checker = provider->checker;

	provider->syntax = syntax;
	vec_for_each(probes, &syntax->probes) {
		vec_for_each(name, &probes->names) {
			if (find_probe(provider, name->text))
				fail(checker, name->loc, "D_PROV_INCOMPAT",
				     "%s already has a probe %s", syntax->name, name->text);
			vec_push_in(checker->arena, &provider->probes,
				    { name->text, probes, provider });
		}
	}
	vec_for_each(source, &syntax->sources) {
		vec_for_each(name, &source->names)
			if (!find_probe(provider, name->text))
				fail(checker, name->loc, "D_PROV_INCOMPAT",
				     "%s declares no probe %s", syntax->name, name->text);
		if (condition_holds(checker, source))
			vec_push_in(checker->arena, &provider->sources, { source, provider });
	}
}

/* Returns what is missing, or NULL. */
static const char *match_source_description(struct checker *checker,
					    const struct description *description,
					    probe_list *matches)
{
	struct probe_name pattern;
	size_t before = matches->count;

	if (!description_pattern(checker, description, &pattern))
		return description->text;

	/* A source needs all its probes, also if it is first asked for in a later round. */
	struct catalog *catalog = checker->session->catalog;
	uint64_t round = catalog->rematch_round;

	catalog->rematch_round = 0;

	struct error *error = catalog_match(catalog, &pattern, matches);
	const char *lack = NULL;

	catalog->rematch_round = round;
	if (error)
		lack = arena_printf(checker->arena, "%s, but %s", description->text,
				    error->message);
	else if (matches->count == before)
		lack = arena_printf(checker->arena, "%s, which this kernel lacks",
				    description->text);
	error_free(error);
	return lack;
}

static probe_list without_repeats(struct checker *checker, const probe_list *probes)
{
	CLEANUP(map_free) struct map seen = { 0 };
	probe_list once = { 0 };

	vec_for_each(probe, probes) {
		void **slot = map_slot(&seen, probe, sizeof(*probe));

		if (!*slot)
			vec_push_in(checker->arena, &once, *probe);
		*slot = checker;
	}
	return once;
}

static const char *try_alternative(struct declared_source *source, const item_list *clauses)
{
	struct checker *checker = source->provider->checker;

	source->matches.count = 0;
	vec_for_each(clause, clauses) {
		probe_list matches = { 0 };

		vec_for_each(description, &(*clause)->descriptions) {
			const char *lack = match_source_description(checker, description, &matches);

			if (lack)
				return lack;
		}
		vec_push_in(checker->arena, &source->matches, without_repeats(checker, &matches));
	}
	return NULL;
}

void choose_alternative(struct declared_source *source)
{
	source->state = SOURCE_BEING_TRIED;
	source->chosen = NULL;
	source->lack = NULL;
	vec_for_each(alternative, &source->syntax->alternatives) {
		const char *lack = try_alternative(source, alternative);

		if (!lack) {
			source->chosen = alternative;
			break;
		}
		source->lack = source->lack ?: lack;
	}
	source->state = SOURCE_TRIED;
}

/* A probe can be had if each of its sources fits this kernel, and they are not all empty. */
static struct error *find_sources(const struct declared_probe *probe)
{
	const char *provider = probe->provider->provider.name, *lack = NULL;
	bool fires = false;

	vec_for_each(source, &probe->provider->sources) {
		if (!source_serves(source, probe->name))
			continue;
		if (source->state == SOURCE_BEING_TRIED)
			return error_new("%s:::%s is made from itself", provider, probe->name);
		if (source->state == SOURCE_UNTRIED)
			choose_alternative(source);
		if (!source->chosen)
			return error_new("%s:::%s needs %s", provider, probe->name, source->lack);
		if (!source->chosen->count)
			kernel_expect_modules(probe->provider->checker->session->catalog);
		fires |= source->chosen->count;
		lack = lack ?: source->lack;
	}
	if (fires)
		return NULL;
	return error_new("%s:::%s needs %s", provider, probe->name,
			 lack ?: "a source: 'for NAME { CLAUSES }' in its provider");
}

static struct error *load(struct declared_provider *provider)
{
	struct checker *checker = provider->checker;
	const struct item *item = library_provider(checker->library, provider->provider.name);

	if (item)
		define(provider, item->provider);
	return diagnostics_take(&checker->session->diagnostics);
}

/* A probe with a module of its own repeats another's events, so a description must spell that out.
 */
static bool is_described(const struct declared_probe *probe, const struct probe_name *pattern)
{
	struct probe_name name = full_name(probe->provider, probe->name);

	return probe_name_matches(pattern, &name) &&
	       (!strchr(probe->name, ':') || glob_is_literal(pattern->module));
}

/* Scripts that say `create` and mean proc:::create are older than these providers. */
static bool must_be_named(const struct declared_provider *provider)
{
	static const char *const names[] = { "fsinfo", "mib",     "nfsv3", "nfsv4",
					     "socket", "sysinfo", "vminfo" };

	for (size_t i = 0; i < ARRAY_SIZE(names) && provider->in_library; i++)
		if (!strcmp(provider->provider.name, names[i]))
			return true;
	return false;
}

/* A glob leaves out the probes that this kernel cannot give. One that is named says why. */
static struct error *match(struct catalog *catalog, const struct provider *base,
			   const struct probe_name *pattern, probe_list *matches)
{
	struct declared_provider *provider = CONTAINER_OF(base, struct declared_provider, provider);
	struct probe_name any = full_name(provider, "");
	bool is_named = glob_is_literal(pattern->name);
	struct error *first_lack = NULL;
	size_t before = matches->count;

	if (!glob_matches(pattern->function, "") ||
	    (!glob_matches(pattern->module, any.module) && !*pattern->provider))
		return NULL;
	if (!*pattern->provider && *pattern->name && must_be_named(provider))
		return NULL;
	if (!provider->syntax &&
	    (!is_named || *pattern->provider ||
	     library_provider_mentions(provider->checker->library, base->name, pattern->name)))
		TRY(load(provider));
	vec_for_each(probe, &provider->probes) {
		if (!is_described(probe, pattern))
			continue;

		struct error *lack = find_sources(probe);

		if (!lack)
			vec_push_in(&catalog->arena, matches, catalog_probe_of(probe));
		if (!first_lack)
			first_lack = TAKE(lack);
		error_free(lack);
	}
	if (matches->count == before)
		return kernel_error_if_named(pattern, first_lack);
	error_free(first_lack);
	return NULL;
}

static struct error *shown_types(UNUSED struct catalog *catalog, const struct probe *probe,
				 type_list *types)
{
	const struct declared_probe *declared = probe->detail;
	struct checker *checker = declared->provider->checker;

	*types = declared_types(checker, declared, true);
	return diagnostics_take(&checker->session->diagnostics);
}

static struct error *shown_names(UNUSED struct catalog *catalog, const struct probe *probe,
				 const char *names[MAX_PROBE_ARGUMENTS])
{
	const declarator_list *shown = &declared_probe_of(probe)->syntax->shown.parameters;

	for (size_t i = 0; i < MIN(shown->count, MAX_PROBE_ARGUMENTS); i++)
		names[i] = shown->items[i]->name;
	return NULL;
}

static bool is_taken(const struct catalog *catalog, const char *name)
{
	vec_for_each(provider, &catalog->providers)
		if ((*provider)->name && !strcmp((*provider)->name, name))
			return true;
	return false;
}

/* It lives in the catalog's arena, because the catalog outlives the script. */
static struct declared_provider *add_provider(struct checker *checker, const char *name)
{
	struct catalog *catalog = checker->session->catalog;
	struct declared_provider *provider =
		ARENA_NEW(&catalog->arena, struct declared_provider,
			  { arena_strdup(&catalog->arena, name), .match = match,
			    .argument_types = shown_types, .argument_names = shown_names },
			  checker);

	catalog_add_provider(catalog, &provider->provider);
	vec_push_in(checker->arena, &checker->providers, provider);
	return provider;
}

void declare_provider(struct checker *checker, const struct item *item)
{
	if (is_taken(checker->session->catalog, item->provider->name))
		fail(checker, item->loc, "D_PROV_INCOMPAT", "there is already a provider %s",
		     item->provider->name);
	else
		define(add_provider(checker, item->provider->name), item->provider);
}

void announce_library_providers(struct checker *checker)
{
	string_list names = library_provider_names(checker->library);

	vec_for_each(name, &names)
		if (!is_taken(checker->session->catalog, *name))
			add_provider(checker, *name)->in_library = true;
}
