/* BEGIN, END and ERROR. The engine runs the first two; ERROR is compiled into other programs. */
#include "probe/provider/providers.h"

static const char *const names[] = {
	[PROBE_BEGIN] = "BEGIN",
	[PROBE_END] = "END",
	[PROBE_ERROR] = "ERROR",
};

static const struct mechanism test_run = {
	.name = "test run",
	.program_type = BPF_PROG_TYPE_RAW_TRACEPOINT,
	.holds_no_locks = true,
};

static struct error *match(struct catalog *catalog, const struct provider *provider,
			   const struct probe_name *pattern, probe_list *matches)
{
	for (uint32_t id = PROBE_BEGIN; id <= PROBE_ERROR; id++) {
		struct probe_name name = { provider->name, "", "", names[id] };

		if (probe_name_matches(pattern, &name))
			vec_push_in(&catalog->arena, matches,
				    catalog_probe(catalog, provider, &name, id));
	}
	return NULL;
}

static struct error *sites(struct catalog *catalog, const probe_list *enabled, site_list *list)
{
	vec_for_each(probe, enabled) {
		if ((*probe)->id != PROBE_ERROR)
			vec_push_in(&catalog->arena, list,
				    { .probe = *probe, .mechanism = &test_run });
	}
	return NULL;
}

const struct provider dtrace_provider = {
	.name = "dtrace",
	.first_id = PROBE_BEGIN,
	.match = match,
	.sites = sites,
};
