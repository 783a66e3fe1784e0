#include "command/command.h"

#include <getopt.h>

#include "command/truss/truss.h"
#include "session/scope.h"

static const char help[] =
	"usage: dowse truss [FLAG...] -c COMMAND | -p PID | --unit NAME | ...\n"
	"\n"
	"Prints the system calls of a process and its descendants, without stopping them.\n"
	"\n"
	"  -e CALLS     only these, as in openat,'*stat*'; after a !, all but these\n"
	"  --failed[=ERRNO]  only the calls that fail, or that fail with this error\n"
	"  -t           show the time of day at which each call began\n"
	"  -T           show how long each call took\n"
	"  -k           show each call's stack\n"
	"  -s BYTES     how much to show of what is read or written (32)\n"
	"  -o FILE      append the output to a file\n"
	"  --json       write JSON, one object a line\n"
	"  -x NAME[=VALUE]  set an option, such as bufsize or srclines\n" SCOPE_HELP;

enum {
	MOST_BUFFER_LIMIT = 4096
};

struct truss_request {
	struct truss truss;
	const char *output;
	bool wants_help;
};

static void request_free(struct truss_request *request)
{
	struct truss *truss = &request->truss;

	while (truss->threads.entries.count)
		truss_forget_thread(truss, vec_last(&truss->threads.entries).value);
	map_free(&truss->threads);
	map_free(&truss->script.calls);
	vec_free(&truss->settings.filters);
	call_printer_free(&truss->printer);
	writer_close(&truss->writer);
	session_close(&truss->session);
}

static struct error *choose_failed(struct truss_settings *settings, const char *name)
{
	int64_t result = 0;

	if (name)
		TRY(parse_errno(name, &result));
	settings->only_failed = true;
	settings->error = (int)-result;
	return NULL;
}

static struct error *take_flag(struct truss_request *request, int flag, char **argv)
{
	struct truss_settings *settings = &request->truss.settings;

	settings->shows_time |= flag == 't';
	settings->shows_duration |= flag == 'T';
	settings->shows_stack |= flag == 'k';
	request->wants_help |= flag == 'h';
	if (scope_has_flag(flag))
		return scope_take_flag(&request->truss.session, flag, optarg);
	switch (flag) {
	case 'c':
	case 'p':
		return session_choose_target(&request->truss.session, flag, optarg);
	case 'x':
	case 'j':
		return session_set_option(&request->truss.session,
					  flag == 'j' ? "oformat=json" : optarg);
	case 'e':
		vec_push(&settings->filters, optarg);
		return NULL;
	case 'o':
		request->output = optarg;
		return NULL;
	case 's':
		return parse_count("-s", optarg, 1, MOST_BUFFER_LIMIT,
				   &request->truss.script.buffer_limit);
	case 'Z':
		return choose_failed(settings, optarg);
	default:
		return flag == ':' || flag == '?' ? flag_error(flag, argv) : NULL;
	}
}

/* -f is strace's way to ask for descendants, which are always traced here. */
static struct error *parse_flags(struct truss_request *request, int argc, char **argv)
{
	static const struct option words[] = { { "failed", optional_argument, NULL, 'Z' },
					       { "json", no_argument, NULL, 'j' },
					       { "help", no_argument, NULL, 'h' },
					       SCOPE_WORDS,
					       { 0 } };
	const struct session *session = &request->truss.session;

	for (int flag; (flag = getopt_long(argc, argv, "+:c:e:fhko:p:s:tTx:" SCOPE_LETTERS, words,
					   NULL)) != -1;)
		TRY(take_flag(request, flag, argv));
	if (optind < argc)
		return error_usage("'%s' is not a flag; a command goes after -c, in quotes",
				   argv[optind]);
	if (!request->wants_help && !scope_names_processes(session))
		return error_usage("name a command with -c, or a process with -p; or give "
				   "--cgroup, --unit or --container");
	return NULL;
}

static void conclude(struct truss *truss)
{
	const struct target *target = truss->session.target;
	bool has_survivors = false;

	map_for_each(entry, &truss->threads) {
		const struct traced_thread *thread = entry->value;

		if (thread->call.name && !thread->is_unfinished && !truss->settings.only_failed)
			truss_print_unfinished(truss, thread);
		has_survivors |=
			target && thread->pid != target->pid && process_exists(thread->pid);
	}
	writer_drain(&truss->writer);
	if (has_survivors && target->ended)
		notice("pid %d has exited, and its descendants that still run are traced no "
		       "further",
		       target->pid);
	if (truss->has_lost_records)
		notice("calls are missing; choose fewer with -e, or raise -x bufsize");
}

static struct error *trace(struct truss *truss, int *status)
{
	struct session *session = &truss->session;

	TRY(session_open(session));
	truss->printer.catalog = session->catalog;
	TRY(truss_add_scripts(truss));
	truss_note_past(truss);
	TRY(session_attach(session));
	truss_print_start(truss);
	TRY(session_run(session, &truss->sink, status));
	conclude(truss);
	return writer_check(&truss->writer);
}

struct error *command_truss(int argc, char **argv, int *status)
{
	CLEANUP(request_free)
	struct truss_request request = { { truss_sink(), session_new(),
					   .script.buffer_limit = DEFAULT_BUFFER_LIMIT } };

	call_script_make_room(&request.truss.session.options);
	TRY(parse_flags(&request, argc, argv));
	if (request.wants_help) {
		fputs(help, stdout);
		return NULL;
	}
	TRY(writer_open(&request.truss.writer, request.output));
	return writer_forgive_closed_pipe(trace(&request.truss, status));
}
