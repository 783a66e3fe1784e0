/* dowse profile: where the time goes. It makes a profile of the aggregations of a D script. */
#include <getopt.h>
#include <sys/sysinfo.h>

#include "base/duration.h"
#include "command/command.h"
#include "command/profile/diff.h"
#include "command/profile/endpoint.h"
#include "output/profile/profile_file.h"
#include "session/scope.h"

#define WANTED_TASK "inline int wanted_task[struct task_struct *task] = "

enum {
	DEFAULT_RATE = 997, /* not in step with any timer */
	SERVING_RATE = 19,
	HIGHEST_RATE = 5000,
	DEFAULT_TOP = 20,

	MIB = 1 << 20,
	LIGHT_RATE = 99,
	LIGHT_SAMPLES = 500,          /* a second, of all CPUs */
	SAMPLES_PER_DRAIN = 5000,     /* of one CPU */
	AGGSIZE_PER_HERTZ = 32 << 10, /* enough for three drains of 10 s */
};

struct profile_request {
	struct session session;
	bool off_cpu, help, is_diff;
	uint64_t rate, top;
	VEC(const char *) outputs;
	struct earlier_waits earlier;
};

static const char help[] =
	"usage: dowse profile [FLAG...] [-c COMMAND | -p PID | --unit NAME | ...]\n"
	"       dowse profile --diff BEFORE AFTER [-o FILE] [--json] [-n COUNT]\n"
	"\n"
	"Samples the stacks of a process and its children, of a cgroup, or of the whole system,\n"
	"until the process ends or Ctrl-C. Then prints the hottest functions.\n"
	"\n"
	"  -o FILE      also write FILE.html or .svg (a flame graph), .folded, or .pb.gz (pprof);\n"
	"               may be repeated\n"
	"  --json       print every stack as JSON, in place of the hottest functions\n"
	"  --off-cpu    measure the time that threads wait, instead of the time that they run\n"
	"  --diff       compare two saved profiles; -o then takes .html or .svg\n"
	"  --listen [HOST:]PORT  serve /debug/pprof/profile?seconds=N until stopped\n"
	"  -F HERTZ     samples a second on each CPU (997; with --listen, 19)\n"
	"  -n COUNT     how many functions to print (20)\n"
	"  -x NAME[=VALUE]  set an option, such as srclines, hideinterpreter or "
	"ustackframes\n" SCOPE_HELP;

static void request_free(struct profile_request *request)
{
	earlier_waits_free(&request->earlier);
	session_close(&request->session);
	vec_free(&request->outputs);
}

static struct error *take_flag(struct profile_request *request, int flag, const char *value)
{
	if (scope_has_flag(flag))
		return scope_take_flag(&request->session, flag, value);
	switch (flag) {
	case 'c':
	case 'p':
		return session_choose_target(&request->session, flag, value);
	case 'x':
		return session_set_option(&request->session, value);
	case 'F':
		return parse_count("-F", value, 1, HIGHEST_RATE, &request->rate);
	case 'n':
		return parse_count("-n", value, 1, INT32_MAX, &request->top);
	case 'o':
		vec_push(&request->outputs, value);
		return profile_check_output(value);
	case 'j':
		return session_set_option(&request->session, "oformat=json");
	case 'L':
		request->session.options.listen = value;
		return NULL;
	default:
		*(flag == 'h' ? &request->help : &request->off_cpu) = true;
		return NULL;
	}
}

static struct error *check_serving_flags(const struct profile_request *request)
{
	if (request->off_cpu)
		return error_usage(
			"--listen serves samples of the CPUs, and cannot take --off-cpu");
	if (request->outputs.count || request->session.options.oformat == OUTPUT_JSON)
		return error_usage(
			"--listen keeps no samples for -o or --json; fetch a profile, and "
			"give it to dowse symbolize");
	return NULL;
}

static struct error *parse_flags(struct profile_request *request, int argc, char **argv)
{
	static const struct option words[] = { SCOPE_WORDS,
					       { "c", required_argument, NULL, FLAG_CGROUP },
					       { "off-cpu", no_argument, NULL, 'w' },
					       { "json", no_argument, NULL, 'j' },
					       { "diff", no_argument, NULL, 'D' },
					       { "listen", required_argument, NULL, 'L' },
					       { "help", no_argument, NULL, 'h' },
					       { 0 } };

	for (int flag;
	     (flag = getopt_long(argc, argv, ":c:F:hn:o:p:x:" SCOPE_LETTERS, words, NULL)) != -1;) {
		if (flag == ':')
			return error_usage("%s needs an argument", argv[optind - 1]);
		if (flag == '?')
			return error_usage("there is no flag %s; see dowse profile --help",
					   argv[optind - 1]);
		request->is_diff = flag == 'D';
		if (request->is_diff)
			return NULL;
		TRY(take_flag(request, flag, optarg));
	}
	if (optind < argc)
		return error_usage("'%s' is not a flag; a command goes after -c, in quotes",
				   argv[optind]);
	return request->session.options.listen ? check_serving_flags(request) : NULL;
}

/* The drains keep the aggregations small, though each pid has keys of its own. */
static void choose_sizes(struct profile_request *request)
{
	struct options *options = &request->session.options;

	request->rate = request->rate ?: options->listen ? SERVING_RATE : DEFAULT_RATE;
	options->drains = true;
	options->metricsrate =
		MIN(options->metricsrate, (uint64_t)SAMPLES_PER_DRAIN * SECOND / request->rate);
	if (request->rate > LIGHT_RATE || request->off_cpu) {
		options->unwindsize = options->unwindsize ?: 64 * MIB; /* enough for a compiler */
		options->aggsize = options->aggsize ?: 16 * MIB;
		return;
	}

	/* A slow profile is meant to be left running, so it takes little kernel memory. */
	options->unwindsize = options->unwindsize ?: 16 * MIB;
	options->aggsize = options->aggsize ?: (request->rate + 1) * AGGSIZE_PER_HERTZ;
	options->dynvarsize = options->dynvarsize ?: MIB / 4;
	if (request->rate * get_nprocs() <= LIGHT_SAMPLES)
		options->unwindbufsize = options->unwindbufsize ?: 2 * MIB;
}

/* A command that Dowse starts has no past. */
static bool has_earlier_waits(const struct profile_request *request)
{
	return request->off_cpu && !request->session.command;
}

static struct error *add_scripts(struct profile_request *request)
{
	struct session *session = &request->session;
	const char *wanted = "inline int wanted = 1;\n" WANTED_TASK "1;\n";

	if (session->options.scope)
		wanted = WANTED_TASK "task_inscope[task];\n";
	else if (session->target)
		wanted = WANTED_TASK "progenyof($target, task) || family[task_pid[task]];\n";
	if (scope_names_processes(session))
		TRY(session_add_family(session));
	TRY(script_add_text(session->script, "profile", wanted, DESCRIBES_NAME));
	TRY(session_add_script(session, "profile/cgroup_key.d"));
	if (has_earlier_waits(request))
		TRY(session_add_script(session, "profile/earlier_waits.d"));
	TRY(session_add_script(session,
			       request->off_cpu ? "profile/off_cpu.d" : "profile/on_cpu.d"));
	return session_add_script(session, "profile/bounds.d");
}

static struct error *attach(struct profile_request *request)
{
	struct session *session = &request->session;

	TRY(session_attach(session));
	if (!has_earlier_waits(request))
		return NULL;
	request->earlier.root = session->pid;
	request->earlier.cgroup = session->options.scope;
	TRY(thread_walker_create(session->catalog, &request->earlier.walker));
	earlier_waits_read(&request->earlier);
	return NULL;
}

static char *title_of(const struct profile_request *request)
{
	const char *kind = request->off_cpu ? "Off CPU" : "On CPU";

	if (request->session.pid)
		return xasprintf("%s: process %d", kind, request->session.pid);
	return xasprintf("%s: %s", kind, request->session.command ?: request->session.scope_name ?: "the whole system");
}

static struct error *report(const struct profile_request *request, const struct profile *profile)
{
	CLEANUP(text_free) struct text text = { 0 };
	struct error *failure = NULL;

	if (request->session.options.oformat == OUTPUT_JSON)
		profile_write_json(profile, &text);
	else
		profile_write_top(profile, request->top, &text);
	fputs(text_string(&text), stdout);
	vec_for_each(path, &request->outputs) {
		error_report(failure);
		failure = profile_save(profile, *path);
	}
	return failure;
}

static struct error *run(struct profile_request *request, int *status)
{
	struct session *session = &request->session;
	struct profile_sink sink = profile_sink_create(&session->options, &request->earlier);
	AUTO_FREE char *title = title_of(request);
	CLEANUP(profile_free)
	struct profile profile = { .is_off_cpu = request->off_cpu,
				   .period = SECOND / request->rate };

	if (!session->command && !session->options.duration)
		notice("profiling; press Ctrl-C to stop");
	TRY(session_run(session, &sink.sink, status));
	profile_set_title(&profile, title);
	profile.start = sink.date;
	profile.duration = sink.ended - sink.began;
	profile_sink_collect(&sink, session->program, session->names.symbolizer, &profile);
	return report(request, &profile);
}

static struct error *serve(struct profile_request *request, int *status)
{
	struct session *session = &request->session;
	struct profile_sink sink = profile_sink_create(&session->options, &request->earlier);
	CLEANUP(profile_endpoint_free)
	struct profile_endpoint endpoint =
		profile_endpoint_create(session, &sink, SECOND / request->rate);

	return session_serve(session, &sink.sink, &endpoint.endpoint, status);
}

struct error *command_profile(int argc, char **argv, int *status)
{
	CLEANUP(request_free)
	struct profile_request request = { session_new(), .top = DEFAULT_TOP };
	struct session *session = &request.session;

	session->options.ustackframes = 512;
	session->options.stackframes = 64;
	TRY(parse_flags(&request, argc, argv));
	if (request.help) {
		fputs(help, stdout);
		return NULL;
	}
	if (request.is_diff)
		return profile_diff(argc, argv);
	choose_sizes(&request);

	AUTO_FREE char *rate = xasprintf("%lu", request.rate);

	session->arguments = (const char *[]){ request.off_cpu ? NULL : rate, NULL };
	TRY(session_open(session));
	TRY(add_scripts(&request));
	TRY(attach(&request));
	return session->options.listen ? serve(&request, status) : run(&request, status);
}
