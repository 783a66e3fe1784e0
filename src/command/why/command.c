/* dowse why: which test made a command or a function fail. */
#include <ctype.h>
#include <errno.h>

#include "command/command.h"
#include "command/why/request.h"

static const char help[] =
	"usage: dowse why [FLAG...] [syscall::NAME] -c COMMAND | -p PID\n"
	"       dowse why [FLAG...] [MODULE`]FUNCTION [-c COMMAND | -p PID]\n"
	"       dowse why --static [FLAG...] [FILE] FUNCTION\n"
	"\n"
	"Follows each failing system call down to the kernel's test that decided it. Given a\n"
	"function, it explains that one's failures. The function is the process's if that has one\n"
	"of the name, and otherwise the kernel's.\n"
	"\n"
	"  -e ERRNO         only calls that return this error, such as EINVAL (default: any)\n"
	"  --repeat[=N]     run the command again to narrow in, at most N times in all (20)\n"
	"  --[no-]bulk      probe every kernel function at once (default: for -c alone)\n"
	"  --returns VALUE  only calls of the function that return this number\n"
	"  --if PREDICATE   only calls for which this D predicate holds at the entry\n"
	"  --depth N        follow a value down into N levels of the function's callees (0)\n"
	"  --path           watch every branch, and show each failing call's whole path\n"
	"  --frames N       show N callers (8)\n"
	"  -n COUNT         explain so many system calls (3), or calls of the function\n"
	"  --static         run nothing: list where the code can fail, with a probe for "
	"each\n" INSPECTION_HELP;

enum {
	FLAG_RETURNS = FIRST_OWN_FLAG,
	FLAG_IF,
	FLAG_DEPTH,
	FLAG_PATH,
	FLAG_FRAMES,
	FLAG_STATIC,
	FLAG_REPEAT,
	FLAG_BULK,
	FLAG_NO_BULK,
};

enum {
	DEFAULT_FRAMES = 8,
	MAX_FRAMES = 100,
	MAX_DEPTH = 8,
	DEFAULT_RUNS = 20,
	MAX_RUNS = 1000,
};

static void request_free(struct why_request *request)
{
	inspection_close(&request->inspection);
	plan_free(&request->plan);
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

	if (request->settings.has_value)
		return error_usage("there can be only one -e or --returns");
	request->settings.has_value = true;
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
	case FLAG_REPEAT:
		settings->most_runs = DEFAULT_RUNS;
		return optarg ? parse_count("--repeat", optarg, 1, MAX_RUNS, &settings->most_runs)
			      : NULL;
	case FLAG_BULK:
	case FLAG_NO_BULK:
		settings->bulk = flag == FLAG_BULK ? BULK_ALWAYS : BULK_NEVER;
		return NULL;
	case FLAG_DEPTH:
		settings->has_depth = true;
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
		request->wants_help = true;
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
		{ "repeat", optional_argument, NULL, FLAG_REPEAT },
		{ "bulk", no_argument, NULL, FLAG_BULK },
		{ "no-bulk", no_argument, NULL, FLAG_NO_BULK },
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

/* Gives NAME for syscall::NAME, which may have a module or a last field; and otherwise NULL. */
static const char *syscalls_named(struct arena *arena, const char *place)
{
	const char *name = strncmp(place, "syscall:", strlen("syscall:"))
				   ? NULL
				   : strchr(place + strlen("syscall:"), ':');

	if (!name)
		return NULL;
	return strcspn(name + 1, ":") ? arena_strndup(arena, name + 1, strcspn(name + 1, ":"))
				      : "*";
}

static struct error *check_flags(const struct why_request *request, bool has_function)
{
	const struct why_settings *settings = &request->settings;

	if (settings->most_runs && (!request->inspection.session.command || request->is_static))
		return error_usage("--repeat needs a command to run, after -c");
	if (request->is_static && (request->inspection.session.scope_name ||
				   request->inspection.session.options.duration))
		return error_usage("--static runs nothing, so it takes no -d, --cgroup, --unit or "
				   "--container");
	if (has_function && settings->bulk == BULK_ALWAYS)
		return error_usage("--bulk is for system calls; for a function, use --depth");
	if (!has_function && request->is_static)
		return error_usage("--static needs a function");
	if (!has_function && !is_error_value(settings->wanted.low))
		return error_usage("a system call fails with an error: name that with -e");
	return NULL;
}

static struct error *answer(struct why_request *request, int count, char **places, int *status)
{
	struct inspection *inspection = &request->inspection;
	const char *calls = count == 1 ? syscalls_named(&inspection->arena, *places) : NULL;
	bool has_function = count && !calls;

	if (count > 1 + request->is_static)
		return error_usage("name one function; a command goes after -c, in quotes");
	if (!count && !scope_names_processes(&inspection->session) && !inspection->all_processes)
		return error_usage("name one function, a command with -c, or a process with -p; "
				   "see dowse why --help");
	TRY(check_flags(request, has_function));
	if (!request->settings.has_depth && (!has_function || request->settings.most_runs))
		request->settings.depth = UNLIMITED_DEPTH;
	if (!has_function)
		return why_syscalls(request, calls, status);
	if (count == 2)
		TRY(find_in_file(inspection, places[0], places[1]));
	else
		TRY(inspection_find(inspection, *places));
	return why_function(request, status);
}

struct error *command_why(int argc, char **argv, int *status)
{
	CLEANUP(request_free)
	struct why_request request = {
		.inspection.session = session_new(),
		.settings = { .wanted = { -MAX_ERRNO, -1 }, .frames = DEFAULT_FRAMES },
		.plan = { &request.settings, &request.inspection.inspected,
			  &request.inspection.sources },
	};

	request.inspection.session.options.follow = true;
	TRY(parse_flags(&request, argc, argv));
	if (!request.wants_help)
		return answer(&request, argc - optind, argv + optind, status);
	fputs(help, stdout);
	return NULL;
}
