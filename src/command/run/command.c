/* dowse run: the ready D scripts of tools/. */
#include <getopt.h>

#include "base/json.h"
#include "base/suggest.h"
#include "command/command.h"
#include "lang/embedded.h"
#include "session/session.h"

#define TARGET_MACRO "$target"
#define ARGUMENT_HEADING " * $1: "

static const char usage[] =
	"usage: dowse run [NAME [FLAG...] [ARGUMENT...]]\n"
	"\n"
	"Runs a ready D script. With no name, it lists them.\n"
	"\n"
	"  -c COMMAND       trace only this command and its descendants, until it ends\n"
	"  -p PID           trace only this process and its descendants, until it ends\n"
	"  -o FILE          append the output to a file\n"
	"  -x NAME[=VALUE]  set an option\n"
	"  --json           write JSON, one object a line\n"
	"  --metrics FILE   keep the aggregations in a file for Prometheus\n"
	"  --show           print the script, whose first comment tells its arguments\n";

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
			printf("%-12s %s\n", name_of(arena, tool), summary);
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
	if (near.best)
		return error_usage("there is no tool '%s'; did you mean '%s'?", name, near.best);
	return error_usage("there is no tool '%s'; 'dowse run' lists them", name);
}

static struct error *parse_flags(struct run_request *request, int argc, char **argv)
{
	static const struct option words[] = { { "show", no_argument, NULL, 's' },
					       { "help", no_argument, NULL, 'h' },
					       { "json", no_argument, NULL, 'j' },
					       { "metrics", required_argument, NULL, 'M' },
					       { 0 } };

	for (int flag; (flag = getopt_long(argc, argv, ":c:ho:p:x:", words, NULL)) != -1;) {
		if (flag == 'c' || flag == 'p')
			TRY(session_choose_target(&request->session, flag, optarg));
		else if (flag == 'x')
			TRY(session_set_option(&request->session, optarg));
		else if (flag == 'o')
			request->output = optarg;
		else if (flag == 'j')
			request->session.options.oformat = OUTPUT_JSON;
		else if (flag == 'M')
			request->session.options.metrics = optarg;
		else if (flag == ':' || flag == '?')
			return flag_error(flag, argv);
		request->show |= flag == 's';
		request->help |= flag == 'h';
	}
	return NULL;
}

/* A tool's first comment tells its argument, if it has one. One with a default is a number. */
static struct error *check_arguments(struct arena *arena, const struct embedded_file *tool,
				     char **arguments)
{
	const char *meaning = strstr(tool->text, ARGUMENT_HEADING);

	if (!meaning)
		return *arguments ? error_usage("%s takes no argument", name_of(arena, tool))
				  : NULL;
	meaning += strlen(ARGUMENT_HEADING);
	meaning = arena_strndup(arena, meaning, strcspn(meaning, "\n") - strlen("."));

	bool is_number = strstr(meaning, "(default ");

	if (!*arguments ? is_number
			: !arguments[1] &&
				  !(is_number && arguments[0][strspn(*arguments, "0123456789")]))
		return NULL;
	return error_usage("%s takes one %s: %s", name_of(arena, tool),
			   is_number ? "whole number" : "argument", meaning);
}

/* An argument may name a probe of the target, whose pid nobody can know beforehand. */
static struct error *name_target(struct arena *arena, const struct session *session,
				 char **arguments)
{
	for (char **argument = arguments; *argument; argument++) {
		const char *macro = strstr(*argument, TARGET_MACRO);

		if (macro && !session->target)
			return error_usage(TARGET_MACRO " needs a process: name one with -c or -p");
		if (macro)
			*argument =
				arena_printf(arena, "%.*s%d%s", (int)(macro - *argument), *argument,
					     session->target->pid, macro + strlen(TARGET_MACRO));
	}
	return NULL;
}

static struct error *run_tool(struct arena *arena, struct run_request *request,
			      const struct embedded_file *tool, char **arguments, int *status)
{
	struct session *session = &request->session;

	TRY(check_arguments(arena, tool, arguments));
	session->arguments = (const char *const *)arguments;
	TRY(session_open(session));
	TRY(name_target(arena, session, arguments));
	TRY(script_add_text(session->script, tool->name, tool->text + 1, DESCRIBES_NAME));
	TRY(session_check(session));
	TRY(writer_open(&request->writer, request->output));
	TRY(session_attach(session));

	/* Some tools print nothing before the end. */
	if (!session->command && isatty(STDERR_FILENO))
		notice("tracing; Ctrl-C ends it");
	return session_print(session, &request->writer, status);
}

struct error *command_run(int argc, char **argv, int *status)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	CLEANUP(request_free) struct run_request request = { .session = session_new() };
	const struct embedded_file *tool;

	request.session.options.follow = true;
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
