/* The tracer itself: `dowse` with the flags of dtrace(8). */
#include <getopt.h>
#include <sys/stat.h>

#include "command/command.h"
#include "command/trace/list.h"
#include "command/trace/provider.h"
#include "session/scope.h"

struct flag_value {
	int flag;
	const char *text;
};

struct trace_request {
	struct session session;
	VEC(struct flag_value) sources;         /* -s, -n, -f, -m, -P and -i */
	VEC(struct flag_value) further_targets; /* each -c and -p but the first */
	const char *output;
	int build; /* 'h' or 'G' */
	bool list, verbose, compile_only, version;
	struct writer writer;
};

/* In the order of enum description_field. */
static const char description_flags[] = "nfmPi";

/* Flags that are other names for -x. */
static const struct {
	int flag;
	const char *option;
} shorthands[] = {
	{ 'b', "bufsize" }, { 'C', "cpp" },    { 'D', "define" },      { 'F', "flowindent" },
	{ 'H', "cpphdrs" }, { 'I', "incdir" }, { 'L', "libdir" },      { 'q', "quiet" },
	{ 'U', "undef" },   { 'X', "stdc" },   { 'w', "destructive" }, { 'Z', "zdefs" },
	{ 'S', "verbose" },
};

static void request_free(struct trace_request *request)
{
	session_close(&request->session);
	writer_close(&request->writer);
	vec_free(&request->sources);
	vec_free(&request->further_targets);
}

static struct error *negative_argument(int digit)
{
	return error_usage("there is no flag -%c; put -- before a negative argument", digit);
}

static struct error *take_flag(struct trace_request *request, int flag, const char *value)
{
	for (size_t i = 0; i < ARRAY_SIZE(shorthands); i++) {
		if (shorthands[i].flag == flag)
			return options_set(&request->session.options, shorthands[i].option, value);
	}
	if (scope_has_flag(flag))
		return scope_take_flag(&request->session, flag, value);
	switch (flag) {
	case 'c':
	case 'p':
		if (!request->session.command && !request->session.pid)
			return session_choose_target(&request->session, flag, value);
		vec_push(&request->further_targets, { flag, value });
		break;
	case 'x':
		return session_set_option(&request->session, value);
	case '3':
	case '6':
		/* -32 and -64 come with -G, which takes the word size from its objects instead. */
		if (strcmp(value, flag == '3' ? "2" : "4"))
			return negative_argument(flag);
		break;
	case 'a':
	case 'A':
		return error_usage("-%c is for anonymous tracing, which Dowse does not have", flag);
	case 'j':
		request->session.options.oformat = OUTPUT_JSON;
		break;
	case 'M':
		request->session.options.metrics = value;
		break;
	case 'W':
		request->session.options.listen = value;
		break;
	case 'o':
		request->output = value;
		break;
	case 'h':
	case 'G':
		request->build = flag;
		break;
	case 'e':
		request->compile_only = true;
		break;
	case 'l':
		request->list = true;
		break;
	case 'v':
		request->verbose = true;
		break;
	case 'V':
		request->version = true;
		break;
	default:
		vec_push(&request->sources, { flag, value });
	}
	return NULL;
}

static struct error *parse_flags(struct trace_request *request, int argc, char **argv)
{
	static const char flags[] =
		":3:6:aAb:c:CD:ef:FGhHi:I:lL:m:n:o:p:P:qs:SU:vVwx:X:Z" SCOPE_LETTERS;
	static const struct option words[] = { { "version", no_argument, NULL, 'V' },
					       { "json", no_argument, NULL, 'j' },
					       { "metrics", required_argument, NULL, 'M' },
					       { "listen", required_argument, NULL, 'W' },
					       SCOPE_WORDS,
					       { 0 } };

	for (int flag; (flag = getopt_long(argc, argv, flags, words, NULL)) != -1;) {
		if ((flag == ':' || flag == '?') && optopt >= '0' && optopt <= '9')
			return negative_argument(optopt);
		if (flag == ':' && scope_has_flag(optopt))
			return flag_error(flag, argv);
		if (flag == ':' && optopt == 'W')
			return error_usage("--listen needs a port or an address");
		if (flag == ':')
			return optopt == 'M' ? error_usage("--metrics needs a file")
					     : error_usage("-%c needs an argument", optopt);
		if (flag == '?' && optopt)
			return error_usage("there is no flag -%c; see dowse --help", optopt);
		if (flag == '?')
			return error_usage("there is no flag %s; see dowse --help",
					   argv[optind - 1]);
		TRY(take_flag(request, flag, optarg));
	}
	request->session.arguments = (const char *const *)argv + optind;
	return NULL;
}

/* With -l and no script, a word that has a colon is a probe description, as after -n. */
static struct error *take_descriptions(struct trace_request *request)
{
	const char *const *words = request->session.arguments;
	size_t count = 0;

	for (; words[count]; count++) {
		if (strchr(words[count], ':'))
			vec_push(&request->sources, { 'n', words[count] });
	}
	if (request->sources.count && request->sources.count < count)
		return error_usage("-l takes probe descriptions or words to search for, not both");
	request->session.arguments += request->sources.count;
	return NULL;
}

/* Whether argv[1] holds all the words after `#!PROGRAM`, which Linux passes as one argument. */
static bool has_interpreter_words(int argc, char **argv)
{
	char line[256] = "";
	struct stat file;

	if (argc < 3 || argv[1][0] != '-' || !strpbrk(argv[1], " \t\r") || stat(argv[2], &file) ||
	    !S_ISREG(file.st_mode))
		return false;

	FILE *script = fopen(argv[2], "re");
	bool found = script && fgets(line, sizeof(line), script) && !strncmp(line, "#!", 2) &&
		     strstr(line, argv[1]);

	if (script)
		fclose(script);
	return found;
}

/* A `#!` line that was saved on Windows ends in a carriage return, which the kernel passes on. */
static char **split_interpreter_words(struct arena *arena, int *argc, char **argv)
{
	VEC(char *) words = { 0 };
	char *rest = arena_strdup(arena, argv[1]);

	vec_push_in(arena, &words, argv[0]);
	for (char *word; (word = strtok_r(rest, " \t\r", &rest));)
		vec_push_in(arena, &words, word);
	for (int i = 2; i <= *argc; i++)
		vec_push_in(arena, &words, argv[i]);
	*argc = (int)words.count - 1;
	return words.items;
}

static struct error *add_sources(struct trace_request *request)
{
	static const char *const labels[] = { "-n", "-f", "-m", "-P", "-i" };

	vec_for_each(source, &request->sources) {
		if (source->flag == 's') {
			TRY(script_add_file(request->session.script, source->text));
			continue;
		}

		size_t field = strchr(description_flags, source->flag) - description_flags;

		TRY(script_add_text(request->session.script, labels[field], source->text, field));
	}
	return NULL;
}

static void report_matches(const struct trace_request *request)
{
	const struct script *script = request->session.script;

	for (size_t i = 0; i < request->sources.count; i++) {
		const struct flag_value *source = &request->sources.items[i];
		bool file = source->flag == 's';
		size_t count = script_matched(script, i);

		notice("%s '%s' matched %zu probe%s", file ? "script" : "description",
			file ? source->text : script_first_description(script, i) ?: "", count,
			count == 1 ? "" : "s");
	}
}

static struct error *serve(struct trace_request *request, int *status)
{
	struct session *session = &request->session;

	TRY(session_open(session));
	vec_for_each(target, &request->further_targets)
		TRY(session_add_target(session, target->flag, target->text));
	TRY(add_sources(request));
	if (request->sources.count)
		TRY(session_check(session));
	TRY(writer_open(&request->writer, request->output));
	if (request->list || request->verbose)
		TRY(list_probes(session, request->verbose, &request->writer));
	if (request->list)
		return NULL;
	TRY(session_compile(session));
	if (session->options.verbose)
		tracer_print_code(session->tracer, stderr);
	if (request->compile_only)
		return NULL;
	TRY(session_attach(session));
	if (!session->options.quiet)
		report_matches(request);
	scope_warn_of_probes(session, true);
	return session_print(session, &request->writer, status);
}

static struct error *build_provider(const struct trace_request *request)
{
	const struct flag_value *source =
		request->sources.count == 1 ? request->sources.items : NULL;
	struct provider_request build = { request->build,
					  source && source->flag == 's' ? source->text : NULL,
					  request->output, request->session.arguments };

	return provider_build(&build, &request->session.options);
}

struct error *command_trace(int argc, char **argv, int *status)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	CLEANUP(request_free) struct trace_request request = { .session = session_new() };

	if (has_interpreter_words(argc, argv))
		argv = split_interpreter_words(&arena, &argc, argv);
	TRY(parse_flags(&request, argc, argv));
	if (request.version) {
		puts("dowse: Dowse " DOWSE_VERSION);
		return NULL;
	}
	if (request.build)
		return build_provider(&request);
	if (request.list && !request.sources.count)
		TRY(take_descriptions(&request));
	if (!request.sources.count && !request.list)
		return error_usage(
			"nothing to trace: give -n 'PROGRAM' or -s FILE, or see dowse --help");
	return writer_forgive_closed_pipe(serve(&request, status));
}
