/*
 * System calls, all through the two tracepoints sys_enter and sys_exit. The tracepoints of single
 * calls would miss 32-bit programs, and take a grace period each to close.
 *
 * A raw tracepoint is the quickest to fire and to detach. Where it can be preempted, and so skips
 * firings, the programs go on the same tracepoints' trace events.
 */
#include "arch/arch.h"
#include "probe/attach/feature_probe.h"
#include "probe/attach/perf.h"
#include "probe/attach/preemption.h"
#include "probe/attach/raw_tracepoint.h"
#include "probe/provider/providers.h"
#include "probe/provider/syscall_types.h"
#include "probe/tracefs.h"

/* One name, with its number in each ABI or -1. */
struct named_syscall {
	const char *name;
	int native, compat;
	type_list *parameters; /* NULL until they are asked for */
	const char *parameter_names[SYSCALL_ARGUMENTS];
};

typedef VEC(struct named_syscall) call_list;

/* Oracle DTrace uses the kernel's internal names for these. */
static const struct {
	const char *internal, *name;
} synonyms[] = {
	{ "newstat", "stat" },   { "newlstat", "lstat" },      { "newfstat", "fstat" },
	{ "newuname", "uname" }, { "sendfile64", "sendfile" }, { "umount", "umount2" },
};

static const struct location entry_arguments[] = {
	{ LOCATION_SYSCALL, .offset = 0 }, { LOCATION_SYSCALL, .offset = 1 },
	{ LOCATION_SYSCALL, .offset = 2 }, { LOCATION_SYSCALL, .offset = 3 },
	{ LOCATION_SYSCALL, .offset = 4 }, { LOCATION_SYSCALL, .offset = 5 },
};

enum {
	RESULT_ARGUMENTS = 2
};

static const struct location raw_result[RESULT_ARGUMENTS] = {
	{ LOCATION_CONTEXT, .offset = 8 },
	{ LOCATION_CONTEXT, .offset = 8 },
};

static const struct location event_result[RESULT_ARGUMENTS] = {
	{ LOCATION_EVENT_FIELD, .offset = 16 },
	{ LOCATION_EVENT_FIELD, .offset = 16 },
};

static struct error *attach_event(struct attachment *attachment)
{
	const uint64_t *id = attachment->sites[0]->detail;

	return error_wrap(perf_attach_trace_event(attachment, 0, *id), "syscall");
}

#define RAW(tracepoint, by)                                                               \
	{                                                                                 \
		.name = (tracepoint), .program_type = BPF_PROG_TYPE_RAW_TRACEPOINT,       \
		.selector = (by), .holds_no_locks = true, .attach = raw_tracepoint_attach \
	}

#define EVENT(tracepoint, by)                                                       \
	{                                                                           \
		.name = (tracepoint), .program_type = BPF_PROG_TYPE_TRACEPOINT,     \
		.context = CONTEXT_EVENT, .selector = (by), .holds_no_locks = true, \
		.attach = attach_event                                              \
	}

/* For entry, then for return. In both contexts of entry, the call's number is the second word. */
static const struct mechanism raw_tracepoints[] = { RAW("sys_enter", SELECT_SYSCALL_ENTRY),
						    RAW("sys_exit", SELECT_SYSCALL_RETURN) };
static const struct mechanism trace_events[] = { EVENT("sys_enter", SELECT_SYSCALL_ENTRY),
						 EVENT("sys_exit", SELECT_SYSCALL_RETURN) };

/*
 * These events come once the page is mapped, and here only for faults that the kernel takes.
 * Without the right to open them, a firing still resumes at its call's return.
 */
static struct error *attach_to_page_faults(struct attachment *attachment)
{
	static const uint64_t kinds[] = { PERF_COUNT_SW_PAGE_FAULTS_MIN,
					  PERF_COUNT_SW_PAGE_FAULTS_MAJ };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		struct perf_event_attr event = { .type = PERF_TYPE_SOFTWARE,
						 .config = kinds[i],
						 .sample_period = 1,
						 .exclude_user = true };

		error_free(perf_attach_cpus(attachment, 0, &event, false));
	}
	return NULL;
}

static const struct mechanism page_faults = {
	.name = "page faults",
	.program_type = BPF_PROG_TYPE_PERF_EVENT,
	.context = CONTEXT_SAMPLE,
	.attach = attach_to_page_faults,
};

static const struct mechanism every_raw_return = RAW("sys_exit", SELECT_NONE);
static const struct mechanism every_return_event = EVENT("sys_exit", SELECT_NONE);
static const struct mechanism every_raw_entry = RAW("sys_enter", SELECT_NONE);

static call_list *list_calls(struct arena *arena)
{
	const struct arch *arch = arch_host();
	call_list *calls = arena_alloc(arena, sizeof(*calls));
	CLEANUP(map_free) struct map numbers = { 0 };

	for (size_t i = 0; i < arch->compat.count; i++) {
		if (arch->compat.names[i])
			map_put_string(&numbers, arch->compat.names[i], &arch->compat.names[i]);
	}
	for (size_t i = 0; i < arch->native.count; i++) {
		const char *name = arch->native.names[i];
		const char *const *twin = name ? map_remove(&numbers, name, strlen(name)) : NULL;

		if (name)
			vec_push_in(arena, calls,
				    { name, i, twin ? twin - arch->compat.names : -1 });
	}
	map_for_each(entry, &numbers) {
		const char *const *name = entry->value;

		vec_push_in(arena, calls, { *name, -1, name - arch->compat.names });
	}
	vec_push_in(arena, calls, { "unknown", SYSCALL_OTHER, SYSCALL_OTHER });
	return calls;
}

static struct error *match(struct catalog *catalog, const struct provider *provider,
			   const struct probe_name *pattern, probe_list *matches)
{
	static const char *const ends[] = { "entry", "return" };
	bool wanted[] = { glob_matches(pattern->name, ends[0]),
			  glob_matches(pattern->name, ends[1]) };
	const char *function = pattern->function;

	if (!(wanted[0] || wanted[1]) || !glob_matches(pattern->module, "vmlinux"))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(synonyms); i++) {
		if (!strcmp(pattern->function, synonyms[i].internal))
			function = synonyms[i].name;
	}

	struct catalog_state *state = catalog_state(catalog, provider);
	const call_list *calls = state->value ?: (state->value = list_calls(&catalog->arena));

	for (size_t i = 0; i < calls->count * 2; i++) {
		const struct named_syscall *call = &calls->items[i / 2];
		struct probe_name name = { provider->name, "vmlinux", call->name, ends[i % 2] };

		if (!wanted[i % 2] || !glob_matches(function, call->name))
			continue;

		struct probe *probe =
			catalog_probe(catalog, provider, &name, provider->first_id + i);

		probe->detail = call;
		vec_push_in(&catalog->arena, matches, probe);
	}
	return NULL;
}

static bool is_return(const struct probe *probe)
{
	return (probe->id - FIRST_SYSCALL_ID) % 2;
}

static void add_words(struct catalog *catalog, size_t count, type_list *types)
{
	while (count--)
		vec_push_in(&catalog->arena, types, type_integer(sizeof(long), true));
}

const char *syscall_internal_name(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(synonyms); i++) {
		if (!strcmp(name, synonyms[i].name))
			return synonyms[i].internal;
	}
	return name;
}

static const type_list *parameters_of(struct catalog *catalog, struct named_syscall *call)
{
	const char *name = syscall_internal_name(call->name);

	if (call->parameters)
		return call->parameters;
	call->parameters = arena_alloc(&catalog->arena, sizeof(*call->parameters));
	if (!syscall_parameter_types(catalog, name, call->parameters, call->parameter_names))
		add_words(catalog, SYSCALL_ARGUMENTS, call->parameters);
	return call->parameters;
}

static struct error *argument_types(struct catalog *catalog, const struct probe *probe,
				    type_list *types)
{
	if (is_return(probe)) {
		add_words(catalog, RESULT_ARGUMENTS, types);
		return NULL;
	}
	vec_for_each(type, parameters_of(catalog, (struct named_syscall *)probe->detail))
		vec_push_in(&catalog->arena, types, *type);
	return NULL;
}

static struct error *argument_names(struct catalog *catalog, const struct probe *probe,
				    const char *names[MAX_PROBE_ARGUMENTS])
{
	struct named_syscall *call = (struct named_syscall *)probe->detail;

	if (is_return(probe)) {
		names[0] = "result";
		return NULL;
	}
	parameters_of(catalog, call);
	memcpy(names, call->parameter_names, sizeof(call->parameter_names));
	return NULL;
}

/* "unknown" also takes the numbers that have no name, such as those of calls newer than Dowse. */
static void add_sites(struct catalog *catalog, struct site site, const struct syscall_abi *abi,
		      int number, int base, site_list *list)
{
	for (int i = number == SYSCALL_OTHER ? 0 : number; i >= 0 && i <= number; i++) {
		site.number = base + i;
		if (i == number || (size_t)i >= abi->count || !abi->names[i])
			vec_push_in(&catalog->arena, list, site);
	}
}

/* NULL without CAP_SYS_ADMIN, which leaves only the raw tracepoint. */
static const uint64_t *event_id(struct catalog *catalog, const char *tracepoint)
{
	AUTO_FREE char *path = xasprintf("events/raw_syscalls/%s/id", tracepoint);
	CLEANUP(text_free) struct text text = { 0 };

	error_free(tracefs_read(catalog, path, &text));

	uint64_t id = strtoul(text_string(&text), NULL, 10);

	return id ? arena_copy(&catalog->arena, &id, sizeof(id)) : NULL;
}

/* What all sites of entry, or of return, have in common. */
static struct site common_site(struct catalog *catalog, bool returns)
{
	const char *name = raw_tracepoints[returns].name;
	const uint64_t *id =
		raw_tracepoints_are_preemptible(catalog) ? event_id(catalog, name) : NULL;
	const struct location *result = id ? event_result : raw_result;

	return (struct site){
		.mechanism = id ? &trace_events[returns] : &raw_tracepoints[returns],
		.arguments = returns ? result : entry_arguments,
		.argument_count = returns ? RESULT_ARGUMENTS : SYSCALL_ARGUMENTS,
		.name = name,
		.detail = id,
	};
}

static struct error *sites(struct catalog *catalog, const probe_list *enabled, site_list *list)
{
	const struct site common[] = { common_site(catalog, false), common_site(catalog, true) };

	vec_for_each(probe, enabled) {
		const struct named_syscall *call = (*probe)->detail;
		struct site site = common[is_return(*probe)];

		site.probe = *probe;
		site.never_returns =
			!strcmp(call->name, "exit") || !strcmp(call->name, "exit_group");
		add_sites(catalog, site, &arch_host()->native, call->native, 0, list);
		add_sites(catalog, site, &arch_host()->compat, call->compat, SYSCALL_COMPAT_BASE,
			  list);
	}
	return NULL;
}

static bool raw_tracepoints_can_sleep(void)
{
	LIBBPF_OPTS(bpf_prog_load_opts, options, .prog_flags = BPF_F_SLEEPABLE);
	struct error *error = feature_probe_can_load(BPF_PROG_TYPE_RAW_TRACEPOINT, &options);
	bool can_sleep = !error;

	error_free(error);
	return can_sleep;
}

static void resume_sites(struct catalog *catalog, struct resume_sites *found)
{
	struct site returns = common_site(catalog, true);

	found->after_fault = (struct site){ .mechanism = &page_faults };
	found->at_return = (struct site){
		.mechanism = returns.detail ? &every_return_event : &every_raw_return,
		.name = returns.name,
		.detail = returns.detail,
	};
	if (raw_tracepoints_can_sleep())
		found->prefault = (struct site){ .mechanism = &every_raw_entry,
						 .name = every_raw_entry.name };
}

const struct provider syscall_provider = {
	.name = "syscall",
	.first_id = FIRST_SYSCALL_ID,
	.match = match,
	.argument_types = argument_types,
	.argument_names = argument_names,
	.sites = sites,
	.resume_sites = resume_sites,
};
