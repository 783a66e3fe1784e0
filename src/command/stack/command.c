#include "command/command.h"

#include <getopt.h>

#include "command/stack/stack.h"
#include "output/escape.h"

static const char help[] =
	"usage: dowse stack [FLAG...] -p PID\n"
	"\n"
	"Shows what each thread of a process is doing: its state, its system call, and its "
	"kernel,\n"
	"native and script frames. Names threads that wait for each other's mutexes. The process\n"
	"is not stopped.\n"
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
					       { 0 } };

	for (int flag; (flag = getopt_long(argc, argv, ":hp:x:", words, NULL)) != -1;) {
		if (flag == 'p')
			TRY(session_choose_target(session, flag, optarg));
		else if (flag == 'x' || flag == 'j')
			TRY(session_set_option(session, flag == 'j' ? "oformat=json" : optarg));
		else if (flag == 'h')
			*wants_help = true;
		else
			return flag_error(flag, argv);
	}
	if (!*wants_help && (optind < argc || !session->pid))
		return error_usage("name one process, as in: dowse stack -p 1234");
	return NULL;
}

static struct error *report(struct thread_listing *listing)
{
	CLEANUP(text_free) struct text text = { 0 };
	CLEANUP(writer_close) struct writer writer = { 0 };

	TRY(writer_open(&writer, NULL));
	if (listing->session.options.oformat == OUTPUT_JSON) {
		listing_print_json(listing, &writer.buffer);
	} else {
		listing_print(listing, &text);
		escape_for_terminal(&writer.buffer, text.bytes, text.length);
	}
	return writer_forgive_closed_pipe(writer_flush(&writer));
}

struct error *command_stack(int argc, char **argv, UNUSED int *status)
{
	CLEANUP(listing_free) struct thread_listing listing = { session_new() };
	struct session *session = &listing.session;
	bool wants_help = false;

	session->options.ustackframes = 512;
	session->options.stackframes = THREAD_KERNEL_FRAMES;
	session->options.switchrate = 1000000;
	TRY(parse_flags(session, argc, argv, &wants_help));
	if (wants_help) {
		fputs(help, stdout);
		return NULL;
	}
	session->options.ustackframes = MAX(session->options.ustackframes, LOCKING_FRAMES);
	TRY(session_open(session));
	TRY(listing_collect(&listing));
	listing_find_mutexes(&listing);
	return report(&listing);
}
