#include "command/command.h"

#include <getopt.h>

#include "base/json.h"
#include "command/stack/stack.h"
#include "output/escape.h"
#include "process/cgroup.h"
#include "session/scope.h"

static const char help[] =
	"usage: dowse stack [FLAG...] -p PID | --cgroup PATH | --unit NAME | --container ID\n"
	"\n"
	"Shows what each thread of a process is doing: its state, its system call, and its "
	"kernel,\n"
	"native and script frames. Names threads that wait for each other's mutexes. The process\n"
	"is not stopped. Of a cgroup, a unit or a container, it shows each process in turn.\n"
	"\n"
	"  --json       write JSON, one object a line\n"
	"  -x NAME[=VALUE]  set an option, such as srclines, hideinterpreter or ustackframes\n";

static void listing_free(struct thread_listing *listing)
{
	thread_walker_destroy(listing->walker);
	session_close(&listing->session);
	arena_free(&listing->arena);
}

static struct error *parse_flags(struct session *session, int argc, char **argv, bool *wants_help)
{
	static const struct option words[] = { { "json", no_argument, NULL, 'j' },
					       { "help", no_argument, NULL, 'h' },
					       SCOPE_WORDS,
					       { 0 } };

	for (int flag;
	     (flag = getopt_long(argc, argv, ":hp:x:" SCOPE_LETTERS, words, NULL)) != -1;) {
		if (flag == 'p')
			TRY(session_choose_target(session, flag, optarg));
		else if (flag == 'x' || flag == 'j')
			TRY(session_set_option(session, flag == 'j' ? "oformat=json" : optarg));
		else if (flag == 'd')
			return error_usage("stack takes one look, so it has no -d; to look for a "
					   "while, use dowse profile");
		else if (scope_has_flag(flag))
			TRY(scope_take_flag(session, flag, optarg));
		else if (flag == 'h')
			*wants_help = true;
		else
			return flag_error(flag, argv);
	}
	if (!*wants_help && (optind < argc || !scope_names_processes(session)))
		return error_usage("name one process, as in: dowse stack -p 1234");
	return NULL;
}

static struct error *report(struct thread_listing *listing, struct writer *writer)
{
	CLEANUP(text_free) struct text text = { 0 };

	if (listing->session.options.oformat == OUTPUT_JSON) {
		listing_print_json(listing, &writer->buffer);
	} else {
		listing_print(listing, &text);
		escape_for_terminal(&writer->buffer, text.bytes, text.length);
	}
	return writer_flush(writer);
}

/* Each process gets a session of its own, with the options of the one that was asked for. */
static struct error *collect(const struct session *asked, pid_t pid, struct thread_listing *listing)
{
	struct session *session = &listing->session;

	*session = (struct session){ asked->options, .pid = pid };
	session->options.arena = (struct arena){ 0 };
	session->options.scope = NULL;
	TRY(session_open(session));
	TRY(listing_collect(listing));
	listing_find_mutexes(listing);
	return NULL;
}

static void begin_output(const struct session *asked, struct writer *writer)
{
	if (asked->options.oformat == OUTPUT_JSON)
		json_start(&(struct json){ &writer->buffer }, "stack");
}

static struct error *show_process(const struct session *asked, struct writer *writer)
{
	CLEANUP(listing_free) struct thread_listing listing = { session_new() };

	TRY(collect(asked, asked->pid, &listing));
	begin_output(asked, writer);
	return report(&listing, writer);
}

static void begin_member(const struct session *asked, pid_t pid, bool is_first, struct text *out)
{
	struct json json = { out };

	if (asked->options.oformat != OUTPUT_JSON) {
		text_puts(out, is_first ? "" : "\n");
		return;
	}
	json_open_line(&json, "process");
	json_signed(&json, "pid", pid);
	json_close(&json);
}

/* A process that has ended meanwhile is no fault. */
static struct error *show_member(const struct session *asked, pid_t pid, size_t *shown,
				 struct writer *writer)
{
	CLEANUP(listing_free) struct thread_listing listing = { session_new() };
	struct error *error = collect(asked, pid, &listing);

	if (error) {
		(process_exists(pid) ? error_report : error_free)(error_wrap(error, "warning"));
		return NULL;
	}
	begin_member(asked, pid, !(*shown)++, &writer->buffer);
	return report(&listing, writer);
}

static struct error *show_scope(struct session *asked, struct writer *writer)
{
	pid_list pids = { 0 };
	size_t shown = 0;

	cgroup_list_processes(asked->options.scope, &asked->options.arena, &pids);
	begin_output(asked, writer);
	vec_for_each(pid, &pids)
		TRY(show_member(asked, *pid, &shown, writer));
	return shown ? NULL : error_new("there is nothing to show");
}

struct error *command_stack(int argc, char **argv, UNUSED int *status)
{
	CLEANUP(session_close) struct session asked = session_new();
	CLEANUP(writer_close) struct writer writer = { 0 };
	bool wants_help = false;

	asked.options.ustackframes = 512;
	asked.options.stackframes = THREAD_KERNEL_FRAMES;
	asked.options.switchrate = 1000000;
	TRY(parse_flags(&asked, argc, argv, &wants_help));
	if (wants_help) {
		fputs(help, stdout);
		return NULL;
	}
	asked.options.ustackframes = MAX(asked.options.ustackframes, LOCKING_FRAMES);
	TRY(scope_find(&asked));
	TRY(writer_open(&writer, NULL));
	return writer_forgive_closed_pipe(asked.pid ? show_process(&asked, &writer)
						    : show_scope(&asked, &writer));
}
