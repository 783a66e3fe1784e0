/*
 * rawtp:GROUP::NAME has the arguments that the kernel passes to a tracepoint. Their types are those
 * of the function pointer btf_trace_NAME, less its first parameter. A tracepoint that has no event
 * in tracefs has no group either, and goes under vmlinux.
 */
#include <bpf/btf.h>
#include <errno.h>

#include "probe/attach/raw_tracepoint.h"
#include "probe/attach/tracepoint_iterator.h"
#include "probe/kernel.h"
#include "probe/provider/providers.h"
#include "probe/provider/tracepoint.h"

#define TYPE_PREFIX "btf_trace_"

static const struct mechanism raw_tracepoint = {
	.name = "raw tracepoint",
	.program_type = BPF_PROG_TYPE_RAW_TRACEPOINT,
	.attach = raw_tracepoint_attach,
};

static void add_match(struct catalog *catalog, const struct provider *provider, const char *group,
		      const char *name, uint32_t id, probe_list *matches)
{
	struct probe_name full = { provider->name, group, "", name };

	vec_push_in(&catalog->arena, matches, catalog_probe(catalog, provider, &full, id));
}

static struct error *match_unlisted(struct catalog *catalog, const struct provider *provider,
				    const struct probe_name *pattern, const tracepoint_list *listed,
				    const char *group, probe_list *matches)
{
	CLEANUP(map_free) struct map events = { 0 };
	const struct btf *btf;

	TRY(type_store_btf(catalog->types, NULL, &btf));
	vec_for_each(event, listed)
		map_put_string(&events, event->name, event);
	for (uint32_t id = 1, end = btf__type_cnt(btf); id < end; id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);
		const char *name =
			btf_is_typedef(type) ? btf__name_by_offset(btf, type->name_off) : "";

		if (strncmp(name, TYPE_PREFIX, strlen(TYPE_PREFIX)))
			continue;
		name += strlen(TYPE_PREFIX);
		if (glob_matches(pattern->name, name) && !map_get_string(&events, name))
			add_match(catalog, provider, group, name, 0, matches);
	}
	return NULL;
}

static struct error *match_eventless(struct catalog *catalog, const struct provider *provider,
				     const struct probe_name *pattern, probe_list *matches)
{
	tracepoint_list listed = { 0 };

	TRY(tracepoints_matching(
		catalog, &(struct probe_name){ provider->name, "", "", pattern->name }, &listed));
	return match_unlisted(catalog, provider, pattern, &listed, KERNEL_MODULE_NAME, matches);
}

/* Without CAP_SYS_ADMIN there is only BTF, which has no groups: a whole name is taken on trust. */
static struct error *match_without_tracefs(struct catalog *catalog, const struct provider *provider,
					   const struct probe_name *pattern, struct error *refusal,
					   probe_list *matches)
{
	bool has_group = !glob_matches(pattern->module, KERNEL_MODULE_NAME);

	if (refusal->code != EPERM ||
	    (has_group && !(glob_is_literal(pattern->module) && glob_is_literal(pattern->name))))
		return refusal;
	error_free(refusal);
	return match_unlisted(catalog, provider, pattern, &(tracepoint_list){ 0 },
			      has_group ? pattern->module : KERNEL_MODULE_NAME, matches);
}

static struct error *match(struct catalog *catalog, const struct provider *provider,
			   const struct probe_name *pattern, probe_list *matches)
{
	tracepoint_list events = { 0 };

	if (!tracepoint_is_possible(pattern))
		return NULL;

	struct error *refusal = tracepoints_matching(catalog, pattern, &events);

	if (refusal)
		return match_without_tracefs(catalog, provider, pattern, refusal, matches);
	vec_for_each(event, &events)
		add_match(catalog, provider, event->group, event->name,
			  provider->first_id + event->index, matches);
	if (!glob_matches(pattern->module, KERNEL_MODULE_NAME) ||
	    (glob_is_literal(pattern->name) && (events.count || !*pattern->provider)))
		return NULL;
	return kernel_error_if_named(pattern, match_eventless(catalog, provider, pattern, matches));
}

/* A module is often named as its tracepoints' group is, which saves opening all the others. */
static struct error *find_parameters(struct catalog *catalog, const struct probe *probe,
				     struct member_list *parameters)
{
	AUTO_FREE char *name = xasprintf(TYPE_PREFIX "%s", probe->name.name);
	const struct type *pointer = NULL;

	TRY(type_find_kernel(catalog->types, KERNEL_MODULE_NAME, name, &pointer));
	if (!pointer)
		error_free(type_find_kernel(catalog->types, probe->name.module, name, &pointer));
	if (!pointer)
		TRY(type_find_kernel(catalog->types, NULL, name, &pointer));

	*parameters = (struct member_list){ 0 };
	if (pointer && pointer->kind == TYPE_POINTER && pointer->target->kind == TYPE_FUNCTION) {
		struct member_list all = type_members(pointer->target);

		if (all.count)
			*parameters = (struct member_list){ all.items + 1, all.count - 1 };
	}
	return NULL;
}

static struct error *argument_types(struct catalog *catalog, const struct probe *probe,
				    type_list *types)
{
	struct member_list parameters;

	TRY(find_parameters(catalog, probe, &parameters));
	for (size_t i = 0; i < parameters.count; i++)
		vec_push_in(&catalog->arena, types, kernel_word_type(parameters.items[i].type));
	return NULL;
}

/* The tracepoint's own type has no names, but the function that calls its probes does. */
static struct error *argument_names(struct catalog *catalog, const struct probe *probe,
				    const char *names[MAX_PROBE_ARGUMENTS])
{
	AUTO_FREE char *name = xasprintf("__traceiter_%s", probe->name.name);
	const struct type *function = NULL;

	TRY(type_of_kernel_symbol(catalog->types, KERNEL_MODULE_NAME, name, &function));
	if (!function)
		error_free(
			type_of_kernel_symbol(catalog->types, probe->name.module, name, &function));

	struct member_list parameters =
		function ? type_members(function) : (struct member_list){ 0 };

	for (size_t i = 1; i < MIN(parameters.count, MAX_PROBE_ARGUMENTS + 1); i++)
		names[i - 1] = parameters.items[i].name;
	return NULL;
}

static struct error *add_site(struct catalog *catalog, const struct probe *probe, site_list *list)
{
	struct member_list parameters;

	TRY(find_parameters(catalog, probe, &parameters));

	size_t count = MIN(parameters.count, MAX_PROBE_ARGUMENTS);
	struct location *arguments = arena_array(&catalog->arena, count, sizeof(*arguments));
	uint64_t iterator = tracepoint_iterator_address(catalog, probe->name.name);

	for (size_t i = 0; i < count; i++) {
		struct location word = { LOCATION_CONTEXT, .offset = i * sizeof(uint64_t) };

		if (iterator)
			word = kernel_argument_location(i + 1);
		arguments[i] = location_of_type(word, parameters.items[i].type);
	}
	vec_push_in(&catalog->arena, list,
		    { .probe = probe,
		      .mechanism = iterator ? &tracepoint_iterator_mechanism : &raw_tracepoint,
		      .number = iterator,
		      .name = probe->name.name,
		      .arguments = arguments,
		      .argument_count = count });
	return NULL;
}

static struct error *sites(struct catalog *catalog, const probe_list *enabled, site_list *list)
{
	vec_for_each(probe, enabled)
		TRY(add_site(catalog, *probe, list));
	return NULL;
}

const struct provider rawtp_provider = {
	.name = "rawtp",
	.first_id = FIRST_RAWTP_ID,
	.match = match,
	.argument_types = argument_types,
	.argument_names = argument_names,
	.sites = sites,
};
