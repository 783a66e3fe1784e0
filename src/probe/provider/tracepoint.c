#include "probe/provider/tracepoint.h"

#include "probe/kernel.h"
#include "probe/tracefs.h"

struct tracepoint_cache {
	tracepoint_list all;
	unsigned generation;
};

/* System calls have a provider of their own. The others hold probes that other tracers define. */
static const char *const hidden_groups[] = { "syscalls", "kprobes", "uprobes", "fprobes",
					     "dowse_*" };

bool tracepoint_is_possible(const struct probe_name *pattern)
{
	const char *name = pattern->name;

	if (!glob_matches(pattern->function, ""))
		return false;
	if (*pattern->provider || !glob_is_literal(name))
		return true;
	return !strchr(name, '-') && strpbrk(name, "abcdefghijklmnopqrstuvwxyz");
}

static bool is_hidden(const char *group)
{
	for (size_t i = 0; i < ARRAY_SIZE(hidden_groups); i++) {
		if (glob_matches(hidden_groups[i], group))
			return true;
	}
	return false;
}

static struct error *read_listing(struct catalog *catalog, struct tracepoint_cache *cache)
{
	CLEANUP(text_free) struct text text = { 0 };

	TRY(tracefs_read(catalog, "available_events", &text));
	cache->all = (tracepoint_list){ 0 };
	for (char *rest = arena_strdup(&catalog->arena, text_string(&text)); rest;) {
		char *name = strsep(&rest, "\n");
		const char *group = strsep(&name, ":");

		if (name && !is_hidden(group))
			vec_push_in(&catalog->arena, &cache->all,
				    { group, name, cache->all.count });
	}
	cache->generation = kernel_generation(catalog);
	return NULL;
}

struct error *tracepoints_matching(struct catalog *catalog, const struct probe_name *pattern,
				   tracepoint_list *matches)
{
	struct catalog_state *state = catalog_state(catalog, tracepoints_matching);
	struct tracepoint_cache *cache = state->value;

	if (!cache)
		cache = state->value = arena_alloc(&catalog->arena, sizeof(*cache));
	if (catalog->options->zdefs)
		kernel_expect_modules(catalog);
	if (cache->generation != kernel_generation(catalog))
		TRY(kernel_error_if_named(pattern, read_listing(catalog, cache)));
	vec_for_each(each, &cache->all) {
		if (glob_matches(pattern->name, each->name) &&
		    glob_matches(pattern->module, each->group))
			vec_push_in(&catalog->arena, matches, *each);
	}
	return NULL;
}
