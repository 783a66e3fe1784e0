/* dowse run: the ready D scripts of tools/. */
#include <getopt.h>

#include "base/json.h"
#include "base/suggest.h"
#include "command/command.h"
#include "command/run/argument.h"
#include "lang/embedded.h"
#include "session/scope.h"

#define WHOLE_MACHINE " * It watches the whole machine."

static const char usage[] =
	"usage: dowse run [NAME [FLAG...] [ARGUMENT...]]\n"
	"\n"
	"Runs a ready D script. With no name, it lists them.\n"
	"\n"
	"  -c COMMAND       trace only this command and its descendants, until it ends\n"
	"  -p PID           trace only this process and its descendants, until it ends\n" SCOPE_HELP
	"  -o FILE          append the output to a file\n"
	"  -x NAME[=VALUE]  set an option\n"
	"  -t, --times      start each line with the time of day\n"
	"  -w, --wide       show more, where the tool's first comment says so\n"
	"  --json           write JSON, one object a line\n"
	"  --metrics FILE   keep the aggregations in a file for Prometheus\n"
	"  --listen [HOST:]PORT  serve them to Prometheus at /metrics\n"
	"  --show           print the script, whose first comment tells its arguments\n";

/* What bpftrace and bcc call some of the tools. */
static const char *const other_names[][2] = {
	{ "biolatency", "iolatency" }, { "biosnoop", "iosnoop" },
	{ "biostacks", "iostacks" },   { "biotop", "iotop" },
	{ "bitesize", "iosize" },      { "mdflush", "ioflush" },
	{ "offcputime", "offcpu" },    { "syscount", "syscalls" },
	{ "xfsdist", "fsdist" },       { "ext4dist", "fsdist" },
	{ "xfsslower", "fileslower" }, { "ext4slower", "fileslower" },
};

struct run_request {
	struct session session;
	struct writer writer;
	const char *output;
	bool show, help;
};

static void request_free(struct run_request *request)
{
	session_close(&request->session);
	writer_close(&request->writer);
}

static const char *name_of(struct arena *arena, const struct embedded_file *tool)
{
	const char *name = strrchr(tool->name, '/') + 1;

	return arena_strndup(arena, name, strcspn(name, "."));
}

/* A tool's first line of comment says what it is for. */
static void list_tools(struct arena *arena, bool as_json)
{
	CLEANUP(text_free) struct text out = { 0 };
	struct json json = { &out };

	if (as_json)
		print_json_start("run");
	for (const struct embedded_file *tool = embedded_tools; tool->name; tool++) {
		const char *summary = tool->text + strspn(tool->text, "\n/* ");

		summary = arena_strndup(arena, summary, strcspn(summary, "\n"));
		if (!as_json) {
			printf("%-14s %s\n", name_of(arena, tool), summary);
			continue;
		}
		json_open_line(&json, "tool");
		json_string(&json, "name", name_of(arena, tool));
		json_string(&json, "summary", summary);
		json_close(&json);
		json_flush(&json, stdout);
	}
}

static struct error *find_tool(struct arena *arena, const char *name,
			       const struct embedded_file **tool)
{
	struct suggestion near = { .wanted = name };

	for (*tool = embedded_tools; (*tool)->name; ++*tool) {
		if (!strcmp(name, name_of(arena, *tool)))
			return NULL;
		suggestion_offer(&near, name_of(arena, *tool));
	}
	for (size_t i = 0; i < ARRAY_SIZE(other_names); i++) {
		if (!strcmp(name, other_names[i][0]))
			near.best = other_names[i][1];
	}
	if (near.best)
		return error_usage("there is no tool '%s'; did you mean '%s'?", name, near.best);
	return error_usage("there is no tool '%s'; 'dowse run' lists them", name);
}

static struct error *parse_flags(struct run_request *request, int argc, char **argv)
{
	static const struct option words[] = { { "show", no_argument, NULL, 's' },
					       { "help", no_argument, NULL, 'h' },
					       { "times", no_argument, NULL, 't' },
					       { "wide", no_argument, NULL, 'w' },
					       { "json", no_argument, NULL, 'j' },
					       { "metrics", required_argument, NULL, 'M' },
					       { "listen", required_argument, NULL, 'W' },
					       SCOPE_WORDS,
					       { 0 } };

	for (int flag;
	     (flag = getopt_long(argc, argv, ":c:ho:p:twx:" SCOPE_LETTERS, words, NULL)) != -1;) {
		if (flag == 'c' || flag == 'p')
			TRY(session_choose_target(&request->session, flag, optarg));
		else if (scope_has_flag(flag))
			TRY(scope_take_flag(&request->session, flag, optarg));
		else if (flag == 'x')
			TRY(session_set_option(&request->session, optarg));
		else if (flag == 'o')
			request->output = optarg;
		else if (flag == 'j')
			request->session.options.oformat = OUTPUT_JSON;
		else if (flag == 'M')
			request->session.options.metrics = optarg;
		else if (flag == 'W')
			request->session.options.listen = optarg;
		else if (flag == ':' || flag == '?')
			return flag_error(flag, argv);
		request->session.options.times |= flag == 't';
		request->session.options.wide |= flag == 'w';
		request->show |= flag == 's';
		request->help |= flag == 'h';
	}
	return NULL;
}

static struct error *run_tool(struct arena *arena, struct run_request *request,
			      const struct embedded_file *tool, char **arguments, int *status)
{
	struct session *session = &request->session;
	struct tool_argument *argument = ARENA_NEW(arena, struct tool_argument, 0);

	TRY(tool_argument_take(arena, name_of(arena, tool), tool->text, arguments, argument));
	if (session->scope_name && strstr(tool->text, WHOLE_MACHINE))
		return error_usage(
			"%s watches the whole machine, and cannot be limited to a cgroup",
			name_of(arena, tool));
	session->arguments = argument->words;
	TRY(session_open(session));
	TRY(tool_argument_aim(arena, session, argument));
	TRY(script_add_text(session->script, tool->name, tool->text + 1, DESCRIBES_NAME));
	TRY(session_check(session));
	TRY(writer_open(&request->writer, request->output));
	TRY(session_attach(session));
	scope_warn_of_probes(session, argument->names_probes);

	/* Some tools print nothing before the end. */
	if (!session->command && !session->options.duration && isatty(STDERR_FILENO))
		notice("tracing; Ctrl-C ends it");
	TRY(session_print(session, &request->writer, status));

	/* A tool for a library waits for that to be loaded, which may never happen. */
	const char *unmatched = script_unmatched_description(session->script);

	if (unmatched)
		notice("warning: %s never matched a probe, so the tool could see nothing there",
		       unmatched);
	return NULL;
}

struct error *command_run(int argc, char **argv, int *status)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	CLEANUP(request_free) struct run_request request = { .session = session_new() };
	const struct embedded_file *tool;

	request.session.options.follow = request.session.options.fieldnames = true;
	TRY(parse_flags(&request, argc, argv));
	if (request.help) {
		fputs(usage, stdout);
		return NULL;
	}

	bool as_json = request.session.options.oformat == OUTPUT_JSON;

	if (optind == argc && argc > 1 + as_json)
		return error_usage("which tool? 'dowse run' lists them");
	if (optind == argc) {
		list_tools(&arena, as_json);
		return NULL;
	}
	TRY(find_tool(&arena, argv[optind], &tool));
	if (request.show) {
		fputs(tool->text + 1, stdout);
		return NULL;
	}
	return writer_forgive_closed_pipe(
		run_tool(&arena, &request, tool, argv + optind + 1, status));
}
