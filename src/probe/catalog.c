#include <fnmatch.h>
#include <sys/stat.h>

#include "base/text.h"
#include "probe/provider/providers.h"
#include "symbolize/symbolizer.h"

/* For probes with no stable ID: above every provider's range, yet within six printed columns. */
enum {
	FIRST_DYNAMIC_ID = 500000
};

/* In the order of their IDs. */
static const struct provider *const builtin_providers[] = {
	&dtrace_provider, &syscall_provider, &profile_provider, &cpc_provider,
	&rawtp_provider,  &sdt_provider,     &fbt_provider,     &rawfbt_provider,
	&kinst_provider,  &pid_provider,     &usdt_provider,    &watchpoint_provider,
};

bool glob_is_literal(const char *pattern)
{
	return *pattern && !strpbrk(pattern, "*?[\\");
}

bool glob_matches(const char *pattern, const char *name)
{
	if (glob_is_literal(pattern))
		return !strcmp(pattern, name);
	return !*pattern || !fnmatch(pattern, name, 0);
}

bool probe_name_matches(const struct probe_name *pattern, const struct probe_name *name)
{
	return glob_matches(pattern->name, name->name) &&
	       glob_matches(pattern->function, name->function) &&
	       glob_matches(pattern->module, name->module) &&
	       glob_matches(pattern->provider, name->provider);
}

struct error *probe_argument_names(struct catalog *catalog, const struct probe *probe,
				   const char *names[static MAX_PROBE_ARGUMENTS])
{
	memset(names, 0, MAX_PROBE_ARGUMENTS * sizeof(*names));
	if (probe->provider->argument_names)
		TRY(probe->provider->argument_names(catalog, probe, names));

	/* A declared probe may show one value in two ways, under one name. */
	for (size_t i = MAX_PROBE_ARGUMENTS; i--;) {
		bool is_usable = names[i] && *names[i];

		for (size_t earlier = 0; earlier < i && is_usable; earlier++)
			is_usable = !names[earlier] || strcmp(names[earlier], names[i]);
		names[i] = is_usable ? names[i] : NULL;
	}
	return NULL;
}

static uint32_t own_pid_namespace(void)
{
	const ino_t first = 0xEFFFFFFC; /* PROC_PID_INIT_INO */
	struct stat file;

	return stat("/proc/self/ns/pid", &file) || file.st_ino == first ? 0 : file.st_ino;
}

struct catalog *catalog_create(const struct options *options, pid_t target)
{
	struct catalog *catalog = xcalloc(1, sizeof(*catalog));

	catalog->types = type_store_create();
	catalog->symbolizer = ARENA_NEW(&catalog->arena, struct symbolizer, kallsyms_create(NULL));
	catalog->symbolizer->kernel = kernel_code_create(catalog->symbolizer->kallsyms);
	catalog->options = options;
	catalog->target = target;
	catalog->pid_namespace = own_pid_namespace();
	catalog->next_id = FIRST_DYNAMIC_ID;
	for (size_t i = 0; i < ARRAY_SIZE(builtin_providers); i++)
		catalog_add_provider(catalog, builtin_providers[i]);
	return catalog;
}

struct error *catalog_read_type_files(struct catalog *catalog)
{
	const string_list *paths = &catalog->options->btf_files;

	while (catalog->type_files_read < paths->count)
		TRY(type_store_add_file(catalog->types, paths->items[catalog->type_files_read++]));
	return NULL;
}

void catalog_destroy(struct catalog *catalog)
{
	type_store_destroy(catalog->types);
	while (catalog->states.count) {
		struct catalog_state state = vec_pop(&catalog->states);

		if (state.destroy && state.value)
			state.destroy(state.value);
	}
	symbolizer_free(catalog->symbolizer);
	kernel_code_destroy(catalog->symbolizer->kernel);
	kallsyms_destroy(catalog->symbolizer->kallsyms);
	map_free(&catalog->by_name);
	map_free(&catalog->by_id);
	arena_free(&catalog->arena);
	free(catalog);
}

struct symbolizer *catalog_symbolizer(struct catalog *catalog)
{
	catalog->symbolizer->with_source_lines = catalog->options->srclines;
	catalog->symbolizer->without_user_names = catalog->options->noresolve;
	return catalog->symbolizer;
}

void catalog_add_provider(struct catalog *catalog, const struct provider *provider)
{
	vec_push_in(&catalog->arena, &catalog->providers, provider);
}

struct error *catalog_match(struct catalog *catalog, const struct probe_name *pattern,
			    probe_list *matches)
{
	for (size_t i = 0; i < catalog->providers.count; i++) {
		const struct provider *provider = catalog->providers.items[i];

		if (!provider->name || glob_matches(pattern->provider, provider->name))
			TRY(provider->match(catalog, provider, pattern, matches));
	}
	return NULL;
}

struct error *catalog_find_id(struct catalog *catalog, uint32_t id, const struct probe **probe)
{
	const struct provider *owner = NULL;
	probe_list all = { 0 };

	vec_for_each(provider, &catalog->providers) {
		if ((*provider)->first_id <= id &&
		    (!owner || (*provider)->first_id > owner->first_id))
			owner = *provider;
	}
	if (owner && owner->first_id && id < FIRST_DYNAMIC_ID)
		TRY(owner->match(catalog, owner, &(struct probe_name){ "", "", "", "" }, &all));
	*probe = map_get(&catalog->by_id, &id, sizeof(id));
	return NULL;
}

static struct probe *intern_probe(struct catalog *catalog, const struct provider *provider,
				  const struct probe_name *name, uint32_t id, const void *scope)
{
	const char *parts[] = { name->provider, name->module, name->function, name->name };
	CLEANUP(text_free) struct text key = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		text_append(&key, parts[i], strlen(parts[i]) + 1);
	if (scope)
		text_append(&key, &scope, sizeof(scope));

	void **slot = map_slot(&catalog->by_name, key.bytes, key.length);

	if (*slot)
		return *slot;

	/* The map's copy of the key holds the four parts for as long as the catalog lives. */
	parts[0] = vec_last(&catalog->by_name.entries).key;
	for (size_t i = 1; i < ARRAY_SIZE(parts); i++)
		parts[i] = strchr(parts[i - 1], '\0') + 1;

	/* A module that is loaded later can shift the numbers of a provider's probes. */
	if (id >= FIRST_DYNAMIC_ID || map_get(&catalog->by_id, &id, sizeof(id)))
		id = 0;

	struct probe *probe = ARENA_NEW(&catalog->arena, struct probe,
					.name = { parts[0], parts[1], parts[2], parts[3] },
					.id = id ? id : catalog->next_id++, .provider = provider);

	*map_slot(&catalog->by_id, &probe->id, sizeof(probe->id)) = probe;
	return *slot = probe;
}

struct probe *catalog_probe(struct catalog *catalog, const struct provider *provider,
			    const struct probe_name *name, uint32_t id)
{
	return intern_probe(catalog, provider, name, id, NULL);
}

struct probe *catalog_probe_in(struct catalog *catalog, const struct provider *provider,
			       const struct probe_name *name, const struct user_object *object)
{
	return intern_probe(catalog, provider, name, 0, object);
}

struct catalog_state *catalog_state(struct catalog *catalog, const void *key)
{
	vec_for_each(state, &catalog->states) {
		if (state->key == key)
			return state;
	}
	vec_push_in(&catalog->arena, &catalog->states, { .key = key });
	return &vec_last(&catalog->states);
}
