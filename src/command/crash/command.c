/* dowse crash: the last branches before a fault. It runs a D script on the fault provider. */
#include <getopt.h>
#include <sys/wait.h>

#include "command/command.h"
#include "command/crash/console.h"
#include "command/crash/report.h"
#include "probe/branch/recorder.h"
#include "probe/instruction.h"
#include "probe/user_object.h"
#include "process/cgroup.h"
#include "session/scope.h"

#define NEEDS_PROCESS "branches are recorded only in a process of -c or -p"

enum {
	STATUS_SIGNALLED = 128, /* plus the signal, as in the shell */
};

enum {
	FLAG_CONSOLE = 0x100,
	FLAG_SETTING,
};

struct crash_request {
	struct session session;
	struct writer writer;
	struct console console;
	struct crash_report report;
	struct error *recorder_failure;
	const char *output;
	bool help;
};

static const char help[] =
	"usage: dowse crash [FLAG...] -c COMMAND | -p PID | --kernel | --unit NAME | ...\n"
	"\n"
	"Keeps each thread's last branches, and prints them with the registers and the stack when\n"
	"the process or a descendant takes a fatal signal, or the kernel oopses. Exits as the\n"
	"command does.\n"
	"\n"
	"  --kernel           watch the kernel, until Ctrl-C or the end of the -c or -p process\n"
	"  --console          with --kernel: also write the branches to the kernel's console\n"
	"  --branches calls|all  record calls and returns (the default), or every taken branch\n"
	"  --depth COUNT      how many to keep, up to 4096 (32); hardware has at most 64\n"
	"  --in MODULE:GLOB   record these functions in software (a.out:*, if that is small)\n"
	"  --source hardware|software  insist on one; the default is hardware where there is any\n"
	"  --object FILE      take source lines from this vmlinux or module\n"
	"  -Z                 let --in name a library that is not loaded yet\n"
	"  --json             write each report as one line of JSON\n"
	"  -o FILE            append the reports to a file\n"
	"  -x NAME[=VALUE]    set an option of the tracer\n" SCOPE_HELP;

static const struct option words[] = {
	{ "kernel", no_argument, NULL, FLAG_SETTING },
	{ "branches", required_argument, NULL, FLAG_SETTING },
	{ "depth", required_argument, NULL, FLAG_SETTING },
	{ "in", required_argument, NULL, FLAG_SETTING },
	{ "source", required_argument, NULL, FLAG_SETTING },
	{ "object", required_argument, NULL, FLAG_SETTING },
	{ "console", no_argument, NULL, FLAG_CONSOLE },
	{ "json", no_argument, NULL, 'j' },
	{ "help", no_argument, NULL, 'h' },
	SCOPE_WORDS,
	/* These stand for --console, and not for --cgroup or --container. */
	{ "c", no_argument, NULL, FLAG_CONSOLE },
	{ "co", no_argument, NULL, FLAG_CONSOLE },
	{ "con", no_argument, NULL, FLAG_CONSOLE },
	{ 0 },
};

/* The tracer's option behind each FLAG_SETTING above. */
static const char *const settings[] = { "branchkernel", "branchfilter", "branchdepth",
					"branchin",     "branchsource", "object" };

/* The session blocks SIGINT while it is open, so it is closed last. */
static void request_free(struct crash_request *request)
{
	error_free(request->recorder_failure);
	console_close(&request->console);
	writer_close(&request->writer);
	session_close(&request->session);
}

static struct error *take_setting(struct options *options, int word)
{
	struct error *error = options_set(options, settings[word], optarg);

	if (error)
		error->usage = true;
	return error_wrap(error, "--%s", words[word].name);
}

static struct error *take_flag(struct crash_request *request, int flag, int word, char **argv)
{
	struct options *options = &request->session.options;

	if (scope_has_flag(flag))
		return scope_take_flag(&request->session, flag, optarg);
	switch (flag) {
	case 'c':
	case 'p':
		return session_choose_target(&request->session, flag, optarg);
	case 'x':
		return session_set_option(&request->session, optarg);
	case FLAG_SETTING:
		return take_setting(options, word);
	case FLAG_CONSOLE:
		options->branches_to_console = true;
		return NULL;
	case 'j':
		options->oformat = OUTPUT_JSON;
		return NULL;
	case 'Z':
		options->zdefs = true;
		return NULL;
	case 'o':
		request->output = optarg;
		return NULL;
	case 'h':
		request->help = true;
		return NULL;
	default:
		return flag_error(flag, argv);
	}
}

static struct error *check_scoped(const struct options *options)
{
	if (options->branchkernel)
		return error_usage(
			"a crash of the kernel is the whole machine's, so --kernel takes "
			"no --cgroup, --unit or --container");
	if (options->branchin.count || options->branchsource != BRANCHES_FROM_EITHER)
		return error_usage(NEEDS_PROCESS);
	return NULL;
}

static struct error *parse_flags(struct crash_request *request, int argc, char **argv)
{
	const struct session *session = &request->session;

	for (int flag, word = 0;
	     (flag = getopt_long(argc, argv, ":c:ho:p:x:Z" SCOPE_LETTERS, words, &word)) != -1;)
		TRY(take_flag(request, flag, word, argv));
	if (request->help)
		return NULL;
	if (optind < argc)
		return error_usage("'%s' is not a flag; a command goes after -c, in quotes",
				   argv[optind]);
	if (session->options.branches_to_console && !session->options.branchkernel)
		return error_usage("--console is for the kernel's crashes: add --kernel");
	if (!scope_names_processes(session) && !session->options.branchkernel)
		return error_usage("say what to watch: -c COMMAND, -p PID or --kernel; or "
				   "--cgroup, --unit or --container");
	return session->scope_name ? check_scoped(&session->options) : NULL;
}

static void describe_recorder(const struct session *session)
{
	const struct branch_recorder *recorder = recorder_of(session->catalog);
	const char *what = session->options.branchfilter == BRANCHES_ALL ? "all branches"
									 : "calls and returns";

	if (recorder->no_hardware)
		notice("%s", recorder->no_hardware);
	if (recorder->source == BRANCHES_FROM_HARDWARE) {
		notice("recording %s in hardware", what);
		return;
	}
	if (recorder->omission && !recorder->places) {
		notice("recording only the signal, the registers and the stack");
		return;
	}
	notice("recording %s in software, at %zu places in %zu function%s; each pass costs "
	       "a trap, about 1 to 10 microseconds",
	       what, recorder->places, recorder->functions, recorder->functions == 1 ? "" : "s");
	if (recorder->skipped)
		notice("%zu more cannot be probed; `dowse disasm` marks them", recorder->skipped);
	if (!recorder->places && !session->options.branchin.count)
		notice("warning: no function of the program could be found");
}

/* The fault's probe is live by now, so a crash is reported even while the recorder is set up. */
static void start_recorder(struct sink *sink)
{
	struct crash_request *request = CONTAINER_OF(sink, struct crash_request, report.sink);
	struct session *session = &request->session;
	struct branch_recorder *recorder = recorder_of(session->catalog);

	if (recorder->is_deferred) {
		recorder->is_deferred = false;
		request->recorder_failure = tracer_add_probes(session->tracer);
	}
	if (request->recorder_failure)
		tracer_stop(session->tracer);
	else if (!session->options.quiet)
		describe_recorder(session);
}

/* A command is held until all is ready, but a running process may crash at any moment. */
static struct branch_recorder *configure_recorder(const struct session *session)
{
	const struct options *options = &session->options;
	struct branch_recorder *recorder = recorder_of(session->catalog);

	recorder->is_optional = !options->branchkernel && !options->branchin.count &&
				options->branchsource == BRANCHES_FROM_EITHER;
	recorder->omission = options->scope ? NEEDS_PROCESS : NULL;
	recorder->is_deferred = !options->branchkernel && session->pid;
	return recorder;
}

static struct error *rearm_console(struct sink *sink)
{
	return console_arm(&CONTAINER_OF(sink, struct crash_request, report.sink)->console);
}

static struct error *watch(struct crash_request *request, int *status)
{
	struct session *session = &request->session;
	struct kernel_code *kernel;

	if (session->options.branchkernel && session->command)
		TRY(instruction_await_modules_of(session->catalog, session->command));
	if (session->options.branchkernel)
		TRY(instruction_kernel(session->catalog, &kernel));
	request->report = crash_report_create(&request->writer, &session->options,
					      catalog_symbolizer(session->catalog),
					      configure_recorder(session));
	request->report.sink.ready = start_recorder;
	request->report.after = rearm_console;

	TRY(session_compile(session));
	if (session->options.branches_to_console)
		TRY(console_open(&request->console));
	TRY(session_attach(session));
	if (session->options.oformat == OUTPUT_JSON)
		json_start(&(struct json){ &request->writer.buffer }, "crash");
	TRY(writer_flush(&request->writer));
	TRY(console_arm(&request->console));
	TRY(session_run(session, &request->report.sink, status));
	/* Probes cannot be put into a process that has just crashed. */
	return request->report.count ? NULL : TAKE(request->recorder_failure);
}

static int status_of_command(const struct crash_request *request)
{
	const struct target *target = request->session.target;
	int signal = WTERMSIG(target->wait_status);

	if (!WIFSIGNALED(target->wait_status))
		return WEXITSTATUS(target->wait_status);
	if (!request->report.count && !request->session.options.branchkernel)
		notice("pid %d was ended by signal %d (%s), with no crash to report", target->pid,
		       signal, strsignal(signal));
	return STATUS_SIGNALLED + signal;
}

/* A process that crashes is soon gone, and with it the way into its container's files. */
static void expect_files_of_scope(struct session *session)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	const process_file_list *files;
	pid_list pids = { 0 };

	cgroup_list_processes(session->options.scope, &arena, &pids);
	vec_for_each(pid, &pids)
		error_free(user_files_of_process(session->catalog, *pid, &files));
}

static struct error *add_scripts(struct session *session)
{
	CLEANUP(text_free) struct text prelude = { 0 };

	if (session->options.branchkernel)
		return session_add_script(session, "crash/kernel.d");
	if (session->options.follow || session->options.scope)
		TRY(session_add_family(session));
	else
		text_puts(&prelude, "inline int wanted = pid == $target;\n");
	crash_report_prelude(&prelude);
	TRY(script_add_text(session->script, "crash", text_string(&prelude), DESCRIBES_NAME));
	return session_add_script(session, "crash/user.d");
}

struct error *command_crash(int argc, char **argv, int *status)
{
	CLEANUP(request_free) struct crash_request request = { session_new() };
	struct session *session = &request.session;

	session->options.follow = true;
	session->options.srclines = true;
	session->options.stackframes = 64;
	session->options.ustackframes = 512;
	TRY(parse_flags(&request, argc, argv));
	if (request.help) {
		fputs(help, stdout);
		return NULL;
	}
	TRY(writer_open(&request.writer, request.output));
	TRY(session_open(session));
	if (session->options.scope)
		expect_files_of_scope(session);
	TRY(add_scripts(session));
	TRY(watch(&request, status));
	if (session->target && session->target->started && session->target->ended)
		*status = status_of_command(&request);
	return NULL;
}
