/*
 * profile-N fires on every CPU and tick-N on one. N is a rate in hertz, or has a unit.
 *
 * The kernel skips a timer's program, and says nothing, if it lands inside a kprobe or a trace
 * event. A script may depend on each tick. So a tick's timer runs several times in a period, and
 * its program fires at the first run that finds it due.
 */
#include <ctype.h>
#include <strings.h>

#include "probe/attach/perf.h"
#include "probe/provider/providers.h"

#define SECOND UINT64_C(1000000000)

/* As in DTrace. Any faster, and a machine could spend all of its time on the timer. */
enum {
	SHORTEST_PERIOD = 200000
};

enum {
	FEWEST_STEPS = 4,
	SHORTEST_STEP = 1000000,
	LONGEST_STEP = 50000000,
};

static const struct {
	const char *brief, *full;
	uint64_t nanoseconds;
} units[] = {
	{ "ns", "nsec", 1 },
	{ "us", "usec", 1000 },
	{ "ms", "msec", 1000000 },
	{ "s", "sec", SECOND },
	{ "m", "min", 60 * SECOND },
	{ "h", "hour", 3600 * SECOND },
	{ "d", "day", 86400 * SECOND },
};

/* What a glob finds. Any other rate exists once it is asked for by name. */
static const char *const listed[] = {
	"profile-97",   "profile-199",  "profile-499", "profile-997", "profile-1999",
	"profile-4001", "profile-4999", "tick-1",      "tick-10",     "tick-100",
	"tick-500",     "tick-1000",    "tick-5000",
};

static const struct location arguments[] = { { LOCATION_KERNEL_PC }, { LOCATION_USER_PC } };

static bool is_tick(const char *name)
{
	return !strncmp(name, "tick-", strlen("tick-"));
}

/* In nanoseconds, or 0 if this is no probe's name. */
static uint64_t period_of(const char *name)
{
	if (!is_tick(name) && strncmp(name, "profile-", strlen("profile-")))
		return 0;

	const char *digits = strchr(name, '-') + 1;
	char *unit;
	uint64_t number = strtoull(digits, &unit, 10);
	int64_t period;

	if (!isdigit((unsigned char)*digits) || !number)
		return 0;
	if (!*unit || !strcasecmp(unit, "hz"))
		return MAX(SECOND / number, 1);
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (!strcasecmp(unit, units[i].brief) || !strcasecmp(unit, units[i].full))
			return __builtin_mul_overflow(number, units[i].nanoseconds, &period)
				       ? 0
				       : period;
	}
	return 0;
}

static uint64_t tick_step(uint64_t period)
{
	uint64_t longest = MIN(MAX(period / FEWEST_STEPS, SHORTEST_STEP), LONGEST_STEP);

	return period / MAX(period / longest, 1);
}

static struct error *attach(struct attachment *attachment)
{
	for (size_t i = 0; i < attachment->count; i++) {
		const char *name = attachment->sites[i]->probe->name.name;
		struct perf_event_attr event = {
			.type = PERF_TYPE_SOFTWARE,
			.config = PERF_COUNT_SW_CPU_CLOCK,
			.sample_period = attachment->sites[i]->number,
		};

		TRY(error_wrap(perf_attach_cpus(attachment, i, &event, is_tick(name)), "%s", name));
	}
	return NULL;
}

static const struct mechanism cpu_clock = {
	.name = "cpu clock",
	.program_type = BPF_PROG_TYPE_PERF_EVENT,
	.context = CONTEXT_SAMPLE,
	.selector = SELECT_COOKIE,
	.attach = attach,
};

static const struct mechanism paced_clock = {
	.name = "cpu clock",
	.program_type = BPF_PROG_TYPE_PERF_EVENT,
	.context = CONTEXT_SAMPLE,
	.attach = attach,
};

static struct error *match(struct catalog *catalog, const struct provider *provider,
			   const struct probe_name *pattern, probe_list *matches)
{
	struct probe_name name = { provider->name, "", "", pattern->name };
	uint64_t period = period_of(pattern->name);
	size_t before = matches->count;

	for (size_t i = 0; i < ARRAY_SIZE(listed); i++) {
		name.name = listed[i];
		if (probe_name_matches(pattern, &name))
			vec_push_in(
				&catalog->arena, matches,
				catalog_probe(catalog, provider, &name, provider->first_id + i));
	}
	name.name = pattern->name;
	if (matches->count > before || !period || !probe_name_matches(pattern, &name))
		return NULL;
	if (period < SHORTEST_PERIOD)
		return error_new("%s is too fast: the limit is 5000 Hz, or every 200 us",
				 name.name);
	vec_push_in(&catalog->arena, matches, catalog_probe(catalog, provider, &name, 0));
	return NULL;
}

static struct error *sites(struct catalog *catalog, const probe_list *enabled, site_list *list)
{
	vec_for_each(probe, enabled) {
		uint64_t period = period_of((*probe)->name.name);
		uint64_t step = is_tick((*probe)->name.name) ? tick_step(period) : period;
		struct site site = {
			.probe = *probe,
			.mechanism = step < period ? &paced_clock : &cpu_clock,
			.period = step < period ? period : 0,
			.number = step,
			.arguments = arguments,
			.argument_count = ARRAY_SIZE(arguments),
		};

		vec_push_in(&catalog->arena, list, site);
	}
	return NULL;
}

const struct provider profile_provider = {
	.name = "profile",
	.first_id = FIRST_PROFILE_ID,
	.match = match,
	.sites = sites,
};
