/* cpc:::EVENT-MODE-COUNT fires each time that a CPU has counted COUNT more of a perf event. */
#include <ctype.h>
#include <errno.h>
#include <strings.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "probe/attach/perf.h"
#include "probe/provider/providers.h"

#define LISTED_ENDING "-all-1000000"

/* Any less, and a machine could spend all of its time on interrupts. Clocks count nanoseconds. */
enum {
	LEAST_HARDWARE_COUNT = 5000,
	LEAST_CLOCK_COUNT = 200000,
};

#define SOFTWARE(name, brief)                                                           \
	{                                                                               \
		"PERF_COUNT_SW_" #name, brief, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name \
	}
#define HARDWARE(name, brief)                                                           \
	{                                                                               \
		"PERF_COUNT_HW_" #name, brief, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name \
	}
#define READ_MISSES(cache, brief)                                                        \
	{                                                                                \
		"PERF_COUNT_HW_CACHE_" #cache, brief, PERF_TYPE_HW_CACHE,                \
			PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_READ << 8 | \
				PERF_COUNT_HW_CACHE_RESULT_MISS << 16                    \
	}

/* Each goes by perf's name for it, and by the kernel's, which Oracle DTrace uses. */
static const struct counter_event {
	const char *full, *brief;
	uint32_t type;
	uint64_t config;
} events[] = {
	SOFTWARE(CPU_CLOCK, "cpu_clock"),
	SOFTWARE(TASK_CLOCK, "task_clock"),
	SOFTWARE(PAGE_FAULTS, "page_faults"),
	SOFTWARE(PAGE_FAULTS_MIN, "minor_faults"),
	SOFTWARE(PAGE_FAULTS_MAJ, "major_faults"),
	SOFTWARE(CONTEXT_SWITCHES, "context_switches"),
	SOFTWARE(CPU_MIGRATIONS, "cpu_migrations"),
	SOFTWARE(ALIGNMENT_FAULTS, "alignment_faults"),
	SOFTWARE(EMULATION_FAULTS, "emulation_faults"),
	HARDWARE(CPU_CYCLES, "cycles"),
	HARDWARE(INSTRUCTIONS, "instructions"),
	HARDWARE(CACHE_REFERENCES, "cache_references"),
	HARDWARE(CACHE_MISSES, "cache_misses"),
	HARDWARE(BRANCH_INSTRUCTIONS, "branches"),
	HARDWARE(BRANCH_MISSES, "branch_misses"),
	HARDWARE(BUS_CYCLES, "bus_cycles"),
	HARDWARE(STALLED_CYCLES_FRONTEND, "stalled_cycles_frontend"),
	HARDWARE(STALLED_CYCLES_BACKEND, "stalled_cycles_backend"),
	HARDWARE(REF_CPU_CYCLES, "ref_cycles"),
	READ_MISSES(L1D, "l1_dcache_load_misses"),
	READ_MISSES(L1I, "l1_icache_load_misses"),
	READ_MISSES(LL, "llc_load_misses"),
	READ_MISSES(DTLB, "dtlb_load_misses"),
	READ_MISSES(ITLB, "itlb_load_misses"),
};

static const struct location arguments[] = { { LOCATION_KERNEL_PC }, { LOCATION_USER_PC } };

/* rNNNN is a processor's own event, by its number in hexadecimal. */
static bool parse_event(const char *name, struct perf_event_attr *attributes)
{
	char *end;

	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		if (!strcasecmp(name, events[i].brief) || !strcasecmp(name, events[i].full)) {
			attributes->type = events[i].type;
			attributes->config = events[i].config;
			return true;
		}
	}
	if (name[0] != 'r' || !isxdigit((unsigned char)name[1]))
		return false;
	attributes->type = PERF_TYPE_RAW;
	attributes->config = strtoull(name + 1, &end, 16);
	return !*end;
}

/* Cuts off what follows the last hyphen, and gives that. */
static char *cut_last_part(char *text)
{
	char *hyphen = strrchr(text, '-');

	if (!hyphen)
		return NULL;
	*hyphen = '\0';
	return hyphen + 1;
}

static bool parse_name(const char *name, struct perf_event_attr *attributes)
{
	AUTO_FREE char *event = xstrdup(name);
	const char *count = cut_last_part(event);
	const char *mode = cut_last_part(event);
	char *end;

	/* perf itself spells its events with hyphens. */
	for (char *hyphen = event; (hyphen = strchr(hyphen, '-'));)
		*hyphen = '_';
	*attributes = (struct perf_event_attr){ .size = sizeof(*attributes), .disabled = true };
	if (!mode || !isdigit((unsigned char)*count) || !parse_event(event, attributes))
		return false;
	attributes->exclude_kernel = !strcmp(mode, "user");
	attributes->exclude_user = !strcmp(mode, "kernel");
	attributes->sample_period = strtoull(count, &end, 10);
	return !*end && attributes->sample_period && attributes->sample_period <= INT64_MAX &&
	       (attributes->exclude_kernel || attributes->exclude_user || !strcmp(mode, "all"));
}

static uint64_t least_count(const struct perf_event_attr *attributes)
{
	if (attributes->type != PERF_TYPE_SOFTWARE)
		return LEAST_HARDWARE_COUNT;
	return attributes->config <= PERF_COUNT_SW_TASK_CLOCK ? LEAST_CLOCK_COUNT : 1;
}

/* Opens the event on ourselves, without starting it. A lack of privilege is for attach to name. */
static bool can_count(const struct perf_event_attr *attributes)
{
	if (attributes->type == PERF_TYPE_SOFTWARE)
		return true;

	AUTO_CLOSE int fd =
		syscall(SYS_perf_event_open, attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

	return fd >= 0 || errno == EACCES || errno == EPERM;
}

static void add_match(struct catalog *catalog, const struct provider *provider, const char *name,
		      const struct perf_event_attr *attributes, uint32_t id, probe_list *matches)
{
	struct probe *probe = catalog_probe(
		catalog, provider, &(struct probe_name){ provider->name, "", "", name }, id);

	probe->detail = arena_copy(&catalog->arena, attributes, sizeof(*attributes));
	vec_push_in(&catalog->arena, matches, probe);
}

static struct error *explain_name(const struct catalog *catalog, const struct probe_name *pattern)
{
	if (catalog->options->zdefs || !glob_is_literal(pattern->provider) ||
	    !glob_is_literal(pattern->name))
		return NULL;
	return error_new(
		"a cpc probe's name is EVENT-MODE-COUNT, where MODE is user, kernel or all; "
		"dowse -l -P cpc lists the events");
}

static struct error *match(struct catalog *catalog, const struct provider *provider,
			   const struct probe_name *pattern, probe_list *matches)
{
	struct perf_event_attr attributes;
	size_t before = matches->count;

	if (!glob_matches(pattern->module, "") || !glob_matches(pattern->function, ""))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		AUTO_FREE char *name = xasprintf("%s" LISTED_ENDING, events[i].brief);

		if (glob_matches(pattern->name, name) && parse_name(name, &attributes) &&
		    can_count(&attributes))
			add_match(catalog, provider, name, &attributes, provider->first_id + i,
				  matches);
	}
	if (matches->count > before)
		return NULL;
	if (!parse_name(pattern->name, &attributes))
		return explain_name(catalog, pattern);
	if (attributes.sample_period < least_count(&attributes))
		return error_new("%s would fire too often: the least count is %ju", pattern->name,
				 (uintmax_t)least_count(&attributes));
	if (!can_count(&attributes))
		return error_new("this machine has no hardware counter for %s; a virtual machine "
				 "has them only if its host passes them on",
				 pattern->name);
	add_match(catalog, provider, pattern->name, &attributes, 0, matches);
	return NULL;
}

static struct error *attach(struct attachment *attachment)
{
	for (size_t i = 0; i < attachment->count; i++) {
		const struct probe *probe = attachment->sites[i]->probe;
		struct perf_event_attr event = *(const struct perf_event_attr *)probe->detail;

		TRY(error_wrap(perf_attach_cpus(attachment, i, &event, false), "%s",
			       probe->name.name));
	}
	return NULL;
}

static const struct mechanism counter = {
	.name = "counter",
	.program_type = BPF_PROG_TYPE_PERF_EVENT,
	.context = CONTEXT_SAMPLE,
	.selector = SELECT_COOKIE,
	.attach = attach,
};

static struct error *sites(struct catalog *catalog, const probe_list *enabled, site_list *list)
{
	vec_for_each(probe, enabled)
		vec_push_in(&catalog->arena, list,
			    { .probe = *probe,
			      .mechanism = &counter,
			      .arguments = arguments,
			      .argument_count = ARRAY_SIZE(arguments) });
	return NULL;
}

const struct provider cpc_provider = {
	.name = "cpc",
	.first_id = FIRST_CPC_ID,
	.match = match,
	.sites = sites,
};
