#include "options/options.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "base/suggest.h"

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)
#define TIB (UINT64_C(1) << 40)
#define MILLISECOND UINT64_C(1000000)
#define SECOND (1000 * MILLISECOND)
#define DAY (86400 * SECOND)

enum {
	MAX_FRAMES = 2048,
	MAX_CPU = 8191,
};

struct option;

/* `place` is the option's member of `options`, or a dummy. */
typedef struct error *setter(struct options *options, const struct option *option,
			     const char *value, void *place);

struct option {
	const char *name;
	setter *set;
	size_t offset; /* or NOWHERE */
	uint64_t least, most;
	const char *text; /* its meaning is the setter's */
	bool dynamic;     /* setopt() may change it */
};

struct unit_suffix {
	const char *suffix;
	uint64_t scale;
};

/* Reads the number at the start of `value`. */
static bool parse_number(const char *value, uint64_t *number, const char **suffix)
{
	char *end;

	if (!value || !isdigit((unsigned char)*value))
		return false;
	errno = 0;
	*number = strtoull(value, &end, 0);
	*suffix = end;
	if (errno)
		*number = UINT64_MAX;
	return true;
}

/* A result that does not fit becomes UINT64_MAX, which is above every limit. */
static bool parse_scaled(const char *value, const struct unit_suffix *units, uint64_t *number)
{
	const char *suffix;

	if (!parse_number(value, number, &suffix))
		return false;
	for (; units->suffix; units++) {
		if (strcasecmp(suffix, units->suffix))
			continue;
		if (__builtin_mul_overflow(*number, units->scale, number))
			*number = UINT64_MAX;
		return true;
	}
	return false;
}

static struct error *store_within_limits(const struct option *option, uint64_t number, void *place)
{
	if (number < option->least || number > option->most)
		return error_new("it must be from %" PRIu64 " to %" PRIu64, option->least,
				 option->most);
	*(uint64_t *)place = number;
	return NULL;
}

static struct error *set_count(UNUSED struct options *options, const struct option *option,
			       const char *value, void *place)
{
	static const struct unit_suffix units[] = { { "", 1 }, { 0 } };
	uint64_t number;

	if (!parse_scaled(value, units, &number))
		return error_new("it takes a whole number, 0 or more");
	return store_within_limits(option, number, place);
}

static struct error *set_percent(UNUSED struct options *options, const struct option *option,
				 const char *value, void *place)
{
	static const struct unit_suffix units[] = { { "", 1 }, { "%", 1 }, { 0 } };
	uint64_t number;

	if (!parse_scaled(value, units, &number))
		return error_new("it takes a whole percentage, such as 5%%");
	return store_within_limits(option, number, place);
}

static struct error *set_size(UNUSED struct options *options, const struct option *option,
			      const char *value, void *place)
{
	static const struct unit_suffix units[] = {
		{ "", 1 }, { "k", KIB }, { "m", MIB }, { "g", GIB }, { "t", TIB }, { 0 },
	};
	uint64_t number;

	if (!parse_scaled(value, units, &number))
		return error_new("it takes a size in bytes, such as 512, 64k or 4m");
	return store_within_limits(option, number, place);
}

bool parse_duration(const char *text, uint64_t *nanoseconds)
{
	static const struct unit_suffix periods[] = {
		{ "ns", 1 },
		{ "nsec", 1 },
		{ "us", 1000 },
		{ "usec", 1000 },
		{ "ms", MILLISECOND },
		{ "msec", MILLISECOND },
		{ "s", SECOND },
		{ "sec", SECOND },
		{ "m", 60 * SECOND },
		{ "min", 60 * SECOND },
		{ "h", 3600 * SECOND },
		{ "hour", 3600 * SECOND },
		{ "d", DAY },
		{ "day", DAY },
		{ 0 },
	};

	return parse_scaled(text, periods, nanoseconds);
}

static struct error *set_rate(UNUSED struct options *options, UNUSED const struct option *option,
			      const char *value, void *place)
{
	static const struct unit_suffix frequencies[] = { { "", 1 }, { "hz", 1 }, { 0 } };
	uint64_t number;

	if (parse_scaled(value, frequencies, &number))
		number = number ? SECOND / number : 0;
	else if (!parse_duration(value, &number))
		return error_new("it takes a rate or a period, such as 10hz or 100ms");
	if (!number || number > 365 * DAY)
		return error_new("its period must be from a nanosecond to a year");
	*(uint64_t *)place = number;
	return NULL;
}

/* The position of `value` among words that '|' separates, or -1. */
static int find_word(const char *words, const char *value)
{
	for (int position = 0; value; position++) {
		size_t length = strcspn(words, "|");

		if (strlen(value) == length && !strncasecmp(words, value, length))
			return position;
		if (!words[length])
			break;
		words += length + 1;
	}
	return -1;
}

static struct error *set_flag(UNUSED struct options *options, UNUSED const struct option *option,
			      const char *value, void *place)
{
	bool on = !value || find_word("|1|yes|true|on|set|enable|enabled", value) >= 0;

	if (!on && find_word("0|no|false|off|unset|disable|disabled", value) < 0)
		return error_new("it takes no value, or true or false");
	*(bool *)place = on;
	return NULL;
}

/* `text` lists the words, in the order of an enum. */
static struct error *set_choice(UNUSED struct options *options, const struct option *option,
				const char *value, void *place)
{
	int position = find_word(option->text, value);

	if (position < 0)
		return error_new("it takes %s", option->text);
	*(unsigned *)place = position;
	return NULL;
}

/* `text` goes before the value. */
static struct error *set_string(struct options *options, const struct option *option,
				const char *value, void *place)
{
	if (!value || !*value)
		return error_new("it needs a value");
	*(const char **)place = arena_printf(&options->arena, "%s%s", option->text, value);
	return NULL;
}

static struct error *add_string(struct options *options, const struct option *option,
				const char *value, void *place)
{
	const char *string = NULL;

	TRY(set_string(options, option, value, &string));
	vec_push_in(&options->arena, (string_list *)place, string);
	return NULL;
}

static struct error *add_words(struct options *options, const struct option *option,
			       const char *value, void *place)
{
	const char *string = "";

	TRY(set_string(options, option, value, &string));

	char *rest = arena_strdup(&options->arena, string);

	for (const char *word; (word = strtok_r(rest, " \t", &rest));)
		vec_push_in(&options->arena, (string_list *)place, word);
	return NULL;
}

/* `text` is what the option adds to the list. */
static struct error *add_constant(struct options *options, const struct option *option,
				  const char *value, void *place)
{
	if (value)
		return error_new("it takes no value");
	vec_push_in(&options->arena, (string_list *)place, option->text);
	return NULL;
}

/* The last of the dialects is K&R C; the others are all ISO C to the preprocessor. */
static struct error *set_dialect(struct options *options, const struct option *option,
				 const char *value, UNUSED void *place)
{
	unsigned dialect;

	TRY(set_choice(options, option, value, &dialect));
	if (tolower((unsigned char)*value) == 's')
		vec_push_in(&options->arena, &options->cpp_arguments, "-traditional-cpp");
	return NULL;
}

static struct error *set_version(UNUSED struct options *options, UNUSED const struct option *option,
				 const char *value, UNUSED void *place)
{
	if (!value || fnmatch("@(1.+([0-9])|2.0)?(.+([0-9]))", value, FNM_EXTMATCH))
		return error_new("it takes a version of D from 1.0 to 2.0");
	return NULL;
}

/* `text` says why. */
static struct error *refuse(UNUSED struct options *options, const struct option *option,
			    UNUSED const char *value, UNUSED void *place)
{
	return error_new("%s", option->text);
}

#define NOWHERE SIZE_MAX
#define STORED(member, setter) #member, setter, offsetof(struct options, member)
#define FOR_CPP(name, setter, prefix) \
	name, setter, offsetof(struct options, cpp_arguments), .text = prefix

/* An option that can be ignored without changing results. Its value is still checked. */
#define IGNORED(name, setter) name, setter, NOWHERE, .most = UINT64_MAX - 1
#define REFUSED(name, reason) name, refuse, NOWHERE, .text = reason

#define ONE_CHART "Dowse draws histograms as Oracle DTrace does, in one way only"
#define NO_CTF "Dowse takes its types from BTF, not from CTF"

static const struct option table[] = {
	{ STORED(aggnonzero, set_flag), .dynamic = true },
	{ STORED(aggpercpu, set_flag) },
	{ STORED(aggsize, set_size), 16, 16 * GIB },
	{ STORED(aggsortkey, set_flag), .dynamic = true },
	{ STORED(aggsortkeypos, set_count), 0, INT32_MAX, .dynamic = true },
	{ STORED(aggsortpos, set_count), 0, INT32_MAX, .dynamic = true },
	{ STORED(aggsortrev, set_flag), .dynamic = true },
	{ STORED(argref, set_flag) },
	{ STORED(branchdepth, set_count), 1, MAX_BRANCH_DEPTH },
	{ STORED(branchfilter, set_choice), .text = "calls|all" },
	{ STORED(branchin, add_string), .text = "" },
	{ STORED(branchkernel, set_flag) },
	{ STORED(branchsource, set_choice), .text = "auto|hardware|software" },
	{ STORED(bufpolicy, set_choice), .text = "switch|fill|ring" },
	{ STORED(bufresize, set_choice), .text = "auto|manual" },
	{ STORED(bufsize, set_size), 64, KIB *TIB },
	{ STORED(cpp, set_flag) },
	{ STORED(cpppath, set_string), .text = "" },
	{ STORED(cpu, set_count), 0, MAX_CPU },
	{ STORED(defaultargs, set_flag) },
	{ STORED(destructive, set_flag) },
	{ STORED(droptags, set_flag) },
	{ STORED(dynvarsize, set_size), 1, 16 * GIB },
	{ STORED(empty, set_flag) },
	{ STORED(emulation, set_choice), .text = "all|kernel|inplace" },
	{ STORED(errtags, set_flag) },
	{ STORED(fieldnames, set_flag) },
	{ STORED(flowindent, set_flag), .dynamic = true },
	{ STORED(follow, set_flag) },
	{ STORED(holdtime, set_rate) },
	{ STORED(hideinterpreter, set_flag) },
	{ STORED(instlimit, set_count), 1, 1000000 },
	{ STORED(jstackframes, set_count), 1, MAX_FRAMES },
	{ STORED(looplimit, set_count), 1, 65536 },
	{ STORED(maxframes, set_count), 1, MAX_FRAMES },
	{ STORED(metricsrate, set_rate) },
	{ STORED(nolibs, set_flag) },
	{ STORED(noresolve, set_flag) },
	{ STORED(nspec, set_count), 0, 65536 },
	{ STORED(oformat, set_choice), .text = "text|json|folded|flamegraph|pprof" },
	{ STORED(overhead, set_percent), 0, 100 },
	{ STORED(printsize, set_size), 1, MIB, .dynamic = true },
	{ STORED(pspec, set_flag) },
	{ STORED(quiet, set_flag), .dynamic = true },
	{ STORED(quietresize, set_flag), .dynamic = true },
	{ STORED(rawbytes, set_flag), .dynamic = true },
	{ STORED(scratchsize, set_size), 1, MIB },
	{ STORED(specsize, set_size), 0, 64 * MIB },
	{ STORED(srclines, set_flag) },
	{ STORED(stackframes, set_count), 1, MAX_FRAMES },
	{ STORED(stackindent, set_count), 0, 1024, .dynamic = true },
	{ STORED(statusrate, set_rate) },
	{ STORED(strsize, set_size), 2, 32 * KIB },
	{ STORED(switchrate, set_rate), .dynamic = true },
	{ STORED(times, set_flag) },
	{ STORED(unwindbufsize, set_size), MIB, 256 * MIB },
	{ STORED(unwindsize, set_size), MIB, 256 * MIB },
	{ STORED(ustackframes, set_count), 1, MAX_FRAMES },
	{ STORED(verbose, set_flag) },
	{ STORED(wide, set_flag) },
	{ STORED(zdefs, set_flag) },
	{ "object", add_string, offsetof(struct options, objects), .text = "" },
	{ "btf", add_string, offsetof(struct options, btf_files), .text = "" },
	{ "libdir", add_string, offsetof(struct options, libdirs), .text = "" },
	{ "textcmd", add_string, offsetof(struct options, text_commands), .text = "" },

	{ FOR_CPP("cppargs", add_words, "") },
	{ FOR_CPP("cpphdrs", add_constant, "-H") },
	{ FOR_CPP("define", add_string, "-D") },
	{ FOR_CPP("incdir", add_string, "-I") },
	{ FOR_CPP("stdc", set_dialect, "a|c|t|s") },
	{ FOR_CPP("undef", add_string, "-U") },

	/* Aggregations are read when they are printed, and freed storage is reused at once. */
	{ IGNORED("aggrate", set_rate), .dynamic = true },
	{ IGNORED("cleanrate", set_rate) },
	/* Sizes that Dowse does not need, or chooses itself. */
	{ IGNORED("bpflogsize", set_size) },
	{ IGNORED("iregs", set_count) },
	{ IGNORED("jstackstrsize", set_size) },
	{ IGNORED("lockmem", set_string), .text = "" },
	{ IGNORED("pcapsize", set_size) },
	{ IGNORED("pgmax", set_count) },
	{ IGNORED("preallocate", set_size) },
	{ IGNORED("tregs", set_count) },
	/* What Dowse always does. */
	{ IGNORED("encoding", set_choice), .text = "ascii" },
	{ IGNORED("evaltime", set_choice), .text = "exec|preinit" },
	{ IGNORED("kdefs", set_flag) },
	{ IGNORED("late", set_choice), .text = "dynamic|static" },
	{ IGNORED("linkmode", set_choice), .text = "kernel" },
	{ IGNORED("temporal", set_flag), .dynamic = true },
	{ IGNORED("udefs", set_flag) },
	/* With these a script gets the same result, or an error that names the missing symbol. */
	{ IGNORED("knodefs", set_flag) },
	{ IGNORED("unodefs", set_flag) },
	/* Dowse symbolizes the addresses of every process without stopping it. */
	{ IGNORED("sysslice", set_string), .text = "" },
	{ IGNORED("useruid", set_count) },
	/* An older version of D only has fewer names. */
	{ IGNORED("version", set_version) },
	/* The object of -G holds no D, and is made without a linker. */
	{ IGNORED("lazyload", set_flag) },
	{ IGNORED("ldpath", set_string), .text = "" },
	{ IGNORED("linknommap", set_flag) },
	{ IGNORED("linktype", set_choice), .text = "elf" },
	{ IGNORED("strip", set_flag) },
	/* These add DTrace's own inner workings to standard error. */
	{ IGNORED("bpflog", set_flag) },
	{ IGNORED("debug", set_flag) },
	{ IGNORED("disasm", set_count) },
	{ IGNORED("tree", set_count) },

	{ REFUSED("agghist", ONE_CHART) },
	{ REFUSED("aggpack", ONE_CHART) },
	{ REFUSED("aggzoom", ONE_CHART) },
	{ REFUSED("amin", "Dowse keeps no stability attributes") },
	{ REFUSED("btfpath", "set btf instead") },
	{ REFUSED("ctfpath", NO_CTF) },
	{ REFUSED("ctypes", NO_CTF) },
	{ REFUSED("dtypes", NO_CTF) },
	{ REFUSED("grabanon", "Dowse has no anonymous tracing") },
	{ REFUSED("syslibdir", "the standard library is built in; libdir adds to it") },
};

struct options options_default(void)
{
	return (struct options){
		.strsize = 256,
		.scratchsize = 4 * KIB,
		.specsize = 64 * KIB,
		.nspec = 16,
		.stackframes = 20,
		.ustackframes = 100,
		.maxframes = MAX_FRAMES,
		.branchdepth = 32,
		.looplimit = 1024,
		.instlimit = 1000,
		.cpu = -1,
		.switchrate = 50 * MILLISECOND,
		.metricsrate = 10 * SECOND,
		.holdtime = 10 * SECOND,

		.cpppath = "cpp",
		.stackindent = 14,
		.printsize = 2 * KIB,
	};
}

void options_free(struct options *options)
{
	arena_free(&options->arena);
}

static struct error *no_such_option(const char *name)
{
	struct suggestion near = { .wanted = name };

	for (size_t i = 0; i < ARRAY_SIZE(table); i++) {
		if (table[i].set != refuse)
			suggestion_offer(&near, table[i].name);
	}
	if (near.best)
		return error_new("there is no option '%s'; did you mean '%s'?", name, near.best);
	return error_new("there is no option '%s'", name);
}

static struct error *set(struct options *options, const char *name, const char *value, bool tracing)
{
	const struct option *option = table;
	uint64_t dummy;

	while (strcmp(option->name, name)) {
		if (++option == table + ARRAY_SIZE(table))
			return no_such_option(name);
	}
	if (tracing && !option->dynamic)
		return error_new("option '%s' cannot change while tracing", name);

	void *place = option->offset == NOWHERE ? (char *)&dummy : (char *)options + option->offset;
	struct error *error = option->set(options, option, value, place);

	options->stackframes = MIN(options->stackframes, options->maxframes);
	options->ustackframes = MIN(options->ustackframes, options->maxframes);
	if (value)
		return error_wrap(error, "cannot set option '%s' to '%s'", name, value);
	return error_wrap(error, "cannot set option '%s'", name);
}

struct error *options_set(struct options *options, const char *name, const char *value)
{
	return set(options, name, value, false);
}

struct error *options_set_while_tracing(struct options *options, const char *name,
					const char *value)
{
	return set(options, name, value, true);
}
