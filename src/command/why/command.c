/* dowse why: which test made a function fail. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>

#include "command/command.h"
#include "command/inspect/inspection.h"
#include "command/why/trace.h"
#include "output/names.h"
#include "record/agg_table.h"

static const char help[] =
	"usage: dowse why [FLAG...] [MODULE`]FUNCTION [-c COMMAND | -p PID]\n"
	"       dowse why --static [FLAG...] [FILE] FUNCTION\n"
	"\n"
	"Follows each call of a function, and names the test that made it fail. The function is\n"
	"the process's if that has one of the name, and otherwise the kernel's.\n"
	"\n"
	"  -e ERRNO         only calls that return this error, such as EINVAL (default: any)\n"
	"  --returns VALUE  only calls that return this number\n"
	"  --if PREDICATE   only calls for which this D predicate holds at the entry\n"
	"  --depth N        follow a value down into N levels of callees (default: 0)\n"
	"  --path           watch every branch, and show each failing call's whole path\n"
	"  --frames N       show N callers (default: 8)\n"
	"  -n COUNT         stop after so many failing calls\n"
	"  --static         run nothing: list where the code can fail, with a probe for "
	"each\n" INSPECTION_HELP;

enum {
	FLAG_RETURNS = FIRST_OWN_FLAG,
	FLAG_IF,
	FLAG_DEPTH,
	FLAG_PATH,
	FLAG_FRAMES,
	FLAG_STATIC,
};

enum {
	DEFAULT_FRAMES = 8,
	MAX_FRAMES = 100,
	MAX_DEPTH = 8,
};

struct why_request {
	struct inspection inspection;
	struct why_settings settings;
	struct why_plan plan;
	bool is_static, has_value, show_help;
};

static void request_free(struct why_request *request)
{
	inspection_close(&request->inspection);
	arena_free(&request->plan.arena);
}

static struct error *parse_value(const char *text, int64_t *value)
{
	char *end;

	*value = !strcmp(text, "true");
	if (!strcmp(text, "true") || !strcmp(text, "false") || !strcmp(text, "NULL"))
		return NULL;
	if (text[0] == '-' && isalpha((unsigned char)text[1]))
		return parse_errno(text, value);
	errno = 0;
	*value = *text == '-' ? strtoll(text, &end, 0) : (int64_t)strtoull(text, &end, 0);
	if (*end || end == text || errno)
		return error_usage(
			"--returns takes a number, -ERRNO, NULL, true or false, not '%s'", text);
	return NULL;
}

static struct error *choose_value(struct why_request *request, int flag)
{
	struct return_range *wanted = &request->settings.wanted;

	if (request->has_value)
		return error_usage("there can be only one -e or --returns");
	request->has_value = true;
	TRY(flag == 'e' ? parse_errno(optarg, &wanted->low) : parse_value(optarg, &wanted->low));
	wanted->high = wanted->low;
	if (flag != 'e' && *optarg == '-' && isdigit((unsigned char)optarg[1]))
		request->settings.plain = wanted->low;
	return NULL;
}

static struct error *take_flag(struct why_request *request, int flag, char **argv)
{
	struct why_settings *settings = &request->settings;

	switch (flag) {
	case 'e':
	case FLAG_RETURNS:
		return choose_value(request, flag);
	case 'n':
		return parse_count("-n", optarg, 1, INT32_MAX, &settings->count);
	case FLAG_DEPTH:
		return parse_count("--depth", optarg, 0, MAX_DEPTH, &settings->depth);
	case FLAG_FRAMES:
		return parse_count("--frames", optarg, 0, MAX_FRAMES, &settings->frames);
	case FLAG_IF:
		settings->condition = settings->condition
					      ? arena_printf(&request->plan.arena, "(%s) && (%s)",
							     settings->condition, optarg)
					      : optarg;
		return NULL;
	case FLAG_PATH:
		settings->whole_path = true;
		return NULL;
	case FLAG_STATIC:
		request->is_static = true;
		return NULL;
	case 'h':
		request->show_help = true;
		return NULL;
	default:
		return inspection_take_flag(&request->inspection, flag, argv);
	}
}

static struct error *parse_flags(struct why_request *request, int argc, char **argv)
{
	static const struct option words[] = {
		{ "returns", required_argument, NULL, FLAG_RETURNS },
		{ "if", required_argument, NULL, FLAG_IF },
		{ "depth", required_argument, NULL, FLAG_DEPTH },
		{ "path", no_argument, NULL, FLAG_PATH },
		{ "frames", required_argument, NULL, FLAG_FRAMES },
		{ "static", no_argument, NULL, FLAG_STATIC },
		INSPECTION_WORDS,
		{ 0 },
	};

	for (int flag;
	     (flag = getopt_long(argc, argv, ":e:hn:" INSPECTION_FLAGS, words, NULL)) != -1;)
		TRY(take_flag(request, flag, argv));
	return NULL;
}

static struct error *find_in_file(struct inspection *inspection, const char *path,
				  const char *place)
{
	const string_list *objects = &inspection->session.options.objects;

	if (inspection->session.command || inspection->session.pid)
		return error_usage("name either a file, or a process with -c or -p");
	TRY(location_spec_parse(&inspection->arena, place, &inspection->name));
	TRY(inspected_program_add_file(&inspection->inspected, path, objects->items,
				       objects->count));
	return inspected_program_find(&inspection->inspected, &inspection->name,
				      &inspection->match);
}

static void warn_of_inlined_copies(const struct code_function *function)
{
	inlined_list copies = { 0 };

	function_find_inlined(function, &copies);
	vec_for_each(copy, &copies) {
		const char *host = copy->entry.function->symbol->name;

		if (!same_stem(host, function->symbol->name)) {
			notice("%s is also inlined, as into %s; what is decided in "
			       "those copies is not seen",
			       copy->entry.inlined, host);
			return;
		}
	}
}

/* An inlined function has no return value, so follow the functions that it was inlined into. */
static struct error *make_plan(struct why_request *request)
{
	struct inspection *inspection = &request->inspection;
	const function_list *functions = &inspection->match.functions;
	const char *asked = inspection->name.function, *host = functions->items[0]->symbol->name;

	request->settings.name = asked ?: host;
	request->settings.names_each =
		inspection->match.is_inlined || (asked && strpbrk(asked, "*?["));
	request->settings.scope = inspection_scope(inspection);
	/* In a program, -1 seldom means EPERM. */
	if (!request->has_value && !functions->items[0]->module->is_kernel)
		request->settings.plain = -1;
	if (inspection->match.is_inlined) {
		request->settings.name =
			functions->count == 1
				? host
				: arena_printf(&request->plan.arena, "a caller of %s", asked);
		notice("%s exists only inlined, so this is about %s%s", asked, host,
		       functions->count > 1 ? " and its other callers" : "");
	}
	if (!inspection->match.is_inlined)
		warn_of_inlined_copies(functions->items[0]);
	request->plan.settings = &request->settings;
	request->plan.inspected = &inspection->inspected;
	request->plan.sources = &inspection->sources;
	return plan_make(&request->plan, functions);
}

/* Of the functions that are reported under a name, or of all. */
static uint64_t counted(const struct why_request *request, const char *name, int64_t kind)
{
	const struct aggregation *counts =
		request->inspection.session.program->aggregations.items[0];
	uint64_t total = 0;

	vec_for_each(traced, &request->plan.traced) {
		int64_t key[] = { (int64_t)(*traced)->number, kind };
		const struct agg_row *row = map_get(&counts->table->rows, key, sizeof(key));

		if (row && (!name || !strcmp(name, (*traced)->name)))
			total += aggregation_result(counts, row->value);
	}
	return total;
}

static void conclude(const struct why_request *request, struct why_sink *sink)
{
	const char *name = request->settings.name;
	uint64_t calls = counted(request, NULL, COUNT_CALLS),
		 unseen = counted(request, NULL, COUNT_UNSEEN);
	CLEANUP(text_free) struct text wanted = { 0 };

	vec_for_each(traced, &request->plan.traced)
		(*traced)->calls = counted(request, (*traced)->name, COUNT_CALLS) +
				   counted(request, (*traced)->name, COUNT_UNSEEN);
	why_print_wanted(&wanted, &request->settings);
	if (sink->options->oformat == OUTPUT_JSON)
		report_print_json(&sink->report, sink->names);
	else
		report_print(&sink->report, &request->settings, sink->names);
	fflush(stdout);
	if (!calls && !unseen)
		notice("no call of %s was seen", name);
	else if (!sink->report.failures && calls)
		notice("%s did not return %s in %" PRIu64 " call%s", name, text_string(&wanted),
		       calls, calls == 1 ? "" : "s");
	if (unseen)
		notice("%" PRIu64 " call%s of %s ended in a tail call through a "
		       "pointer, whose result cannot be seen",
		       unseen, unseen == 1 ? "" : "s", name);
	if (sink->has_lost_records)
		notice("some firings were lost, so counts may be low and verdicts "
		       "wrong; narrow the calls with --if, or raise -x bufsize");
}

static struct error *trace(struct why_request *request, int *status)
{
	struct session *session = &request->inspection.session;
	CLEANUP(why_script_free)
	struct why_script script = { { session->catalog, request->inspection.inspected.pid } };
	CLEANUP(why_sink_free)
	struct why_sink sink = {
		.plan = &request->plan,
		.script = &script,
		.options = &session->options,
		.names = &session->names,
		.announces = !session->command,
	};

	request->plan.types = session->catalog->types;
	TRY(plan_tracing(&request->plan));
	why_script_write(&script, &request->plan);
	TRY(session_add_script(session, "why/state.d"));
	TRY(inspection_attach(&request->inspection, &script.probing));
	why_sink_init(&sink);
	sink.tracer = session->tracer;
	TRY(session_run(session, &sink.sink, status));
	conclude(request, &sink);
	return NULL;
}

struct error *command_why(int argc, char **argv, int *status)
{
	CLEANUP(request_free)
	struct why_request request = {
		.inspection.session = session_new(),
		.settings = { .wanted = { -MAX_ERRNO, -1 }, .frames = DEFAULT_FRAMES },
	};
	CLEANUP(text_free) struct text out = { 0 };

	request.inspection.session.options.follow = true;
	TRY(parse_flags(&request, argc, argv));
	if (request.show_help) {
		fputs(help, stdout);
		return NULL;
	}
	if (argc - optind == 2 && request.is_static)
		TRY(find_in_file(&request.inspection, argv[optind], argv[optind + 1]));
	else if (argc - optind == 1)
		TRY(inspection_find(&request.inspection, argv[optind]));
	else
		return error_usage("name one function; see dowse why --help");
	TRY(make_plan(&request));

	bool as_json = request.inspection.session.options.oformat == OUTPUT_JSON;

	if (as_json)
		print_json_start("why");
	if (!request.is_static)
		return trace(&request, status);
	if (as_json)
		why_print_plan_json(&request.plan);
	else
		why_print_plan(&out, &request.plan);
	print_escaped(&out);
	return NULL;
}
