#include "command/command.h"

#include <inttypes.h>

#include "command/calls/calls.h"
#include "elf/go_functions.h"

static const char help[] =
	"usage: dowse calls [FLAG...] [MODULE`]FUNCTION [-c COMMAND | -p PID]\n"
	"\n"
	"Prints the tree of what each call of a function called, with times and results. The\n"
	"function is the process's if that has one of the name, and otherwise the kernel's.\n"
	"\n"
	"  --depth N        show N levels of callees (default: 32)\n"
	"  --slower TIME    only calls that took this long, such as 100us, and their callers\n"
	"  --failed[=ERRNO] only calls that returned an error, or this one, and their callers\n"
	"  --if PREDICATE   only trees for which this D predicate holds at the root's entry\n"
	"  -n COUNT         stop after so many trees\n"
	"  --limit N        keep N calls of a tree (default: 10000)\n"
	"  --no-bulk        in the kernel, do not probe every function at once\n" INSPECTION_HELP;

enum {
	FLAG_DEPTH = FIRST_OWN_FLAG,
	FLAG_SLOWER,
	FLAG_FAILED,
	FLAG_IF,
	FLAG_LIMIT,
	FLAG_NO_BULK,
};

enum {
	DEFAULT_DEPTH = 32,
	MAX_DEPTH = 1000,
	DEFAULT_LIMIT = 10000,
	MAX_LIMIT = 10000000,
	BUFFER_SIZE = 16 << 20,
};

static void trace_free(struct calls_trace *trace)
{
	calls_finish(trace);
	map_free(&trace->trees);
	map_free(&trace->functions);
	map_free(&trace->targets);
	map_free(&trace->sites);
	probing_free(&trace->probing);
	inspection_close(&trace->inspection);
	arena_free(&trace->arena);
}

static struct error *take_flag(struct calls_trace *trace, int flag, char **argv)
{
	struct calls_settings *settings = &trace->settings;

	switch (flag) {
	case 'n':
		return parse_count("-n", optarg, 1, INT32_MAX, &settings->count);
	case FLAG_DEPTH:
		return parse_count("--depth", optarg, 0, MAX_DEPTH, &settings->depth);
	case FLAG_LIMIT:
		return parse_count("--limit", optarg, 1, MAX_LIMIT, &settings->limit);
	case FLAG_SLOWER:
		return parse_duration(optarg, &settings->slower)
			       ? NULL
			       : error_usage("--slower takes a time such as 50us or 2ms, not '%s'",
					     optarg);
	case FLAG_FAILED:
		settings->only_failed = true;
		return optarg ? parse_errno(optarg, &settings->error) : NULL;
	case FLAG_IF:
		settings->condition = arena_printf(&trace->arena, "(%s) && (%s)",
						   settings->condition ?: "1", optarg);
		return NULL;
	case FLAG_NO_BULK:
		settings->avoids_bulk = true;
		return NULL;
	default:
		return inspection_take_flag(&trace->inspection, flag, argv);
	}
}

static struct error *parse_flags(struct calls_trace *trace, int argc, char **argv, bool *wants_help)
{
	static const struct option words[] = {
		{ "depth", required_argument, NULL, FLAG_DEPTH },
		{ "slower", required_argument, NULL, FLAG_SLOWER },
		{ "failed", optional_argument, NULL, FLAG_FAILED },
		{ "if", required_argument, NULL, FLAG_IF },
		{ "limit", required_argument, NULL, FLAG_LIMIT },
		{ "no-bulk", no_argument, NULL, FLAG_NO_BULK },
		INSPECTION_WORDS,
		{ 0 },
	};

	for (int flag;
	     (flag = getopt_long(argc, argv, ":hn:" INSPECTION_FLAGS, words, NULL)) != -1;) {
		if (flag == 'h')
			*wants_help = true;
		else
			TRY(take_flag(trace, flag, argv));
	}
	return NULL;
}

static struct error *check_root(struct calls_trace *trace)
{
	const struct function_match *match = &trace->inspection.match;
	const struct code_function *root = match->functions.items[0];

	trace->settings.name = trace->inspection.name.function ?: root->symbol->name;
	if (match->is_inlined)
		return error_new("%s exists only inlined; ask about %s, which has a copy of it",
				 trace->settings.name, root->symbol->name);
	if (root->symbol->kind == SYMBOL_IFUNC)
		return error_new(
			"%s only chooses among implementations; name the one that it picks",
			root->symbol->name);
	if (!root->module->is_live && elf_file_is_go(root->module->symbols->file))
		return error_new(
			"Go moves its stacks, by which this tells calls apart; use the pid "
			"provider with -F");
	return NULL;
}

static void conclude(const struct calls_trace *trace)
{
	fflush(stdout);
	if (!trace->seen)
		notice("no call of %s was seen", trace->settings.name);
	else if (!trace->printed)
		notice("none of the %" PRIu64 " calls of %s had what was asked for", trace->seen,
		       trace->settings.name);
	if (trace->has_hidden_calls)
		notice("the calls of some functions, marked ..., were not seen; a function is "
		       "opened "
		       "once it has been seen to run, while -x instlimit allows");
	if (trace->unexamined)
		notice("%" PRIu64 " calls were past the limit of their trees, and were not looked "
		       "at; raise --limit",
		       trace->unexamined);
	if (trace->has_endless_tree)
		notice("a call of %s was not seen to end, so later ones below it on the stack may "
		       "be missing",
		       trace->settings.name);
	if (trace->seen && trace->unprobed)
		notice("%zu places that make calls cannot be probed, so those calls are not shown",
		       trace->unprobed);
}

struct error *command_calls(int argc, char **argv, int *status)
{
	CLEANUP(trace_free)
	struct calls_trace trace = { calls_sink(),
				     { session_new() },
				     { .depth = DEFAULT_DEPTH, .limit = DEFAULT_LIMIT } };
	struct session *session = &trace.inspection.session;
	bool wants_help = false;

	session->options.follow = true;
	session->options.bufsize = BUFFER_SIZE;
	TRY(parse_flags(&trace, argc, argv, &wants_help));
	if (wants_help) {
		fputs(help, stdout);
		return NULL;
	}
	if (argc - optind != 1)
		return error_usage("name one function; see dowse calls --help");
	TRY(inspection_find(&trace.inspection, argv[optind]));
	TRY(check_root(&trace));
	TRY(calls_write_script(&trace));
	if (trace.uses_bulk)
		notice("probing every kernel function, which slows the whole machine meanwhile; "
		       "--no-bulk does not");
	if (session->options.oformat == OUTPUT_JSON)
		print_json_start("calls");
	TRY(session_run(session, &trace.sink, status));
	calls_finish(&trace);
	conclude(&trace);
	return NULL;
}
