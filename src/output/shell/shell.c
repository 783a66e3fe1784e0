/*
 * Only the format and numbers go into the shell's script. Each string travels as an argument of
 * the shell, and the script refers to it through a variable, whose value this shell does not parse.
 * output/shell/policy.c decides whether anything else might.
 */
#include "output/shell/shell.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "output/shell/policy.h"

struct system_command {
	struct arena arena;
	struct text text; /* with a NUL in the slot of each string */
	struct shell_script script;
};

static void command_free(struct system_command *command)
{
	arena_free(&command->arena);
	text_free(&command->text);
}

static void fill_format(struct system_command *command, const struct printer *printer,
			const struct action *action, const void *payload)
{
	struct format_arguments arguments = { action->fields.items, payload };

	vec_for_each(piece, &action->format->pieces) {
		CLEANUP(text_free) struct text value = { 0 };
		struct printer into_value = *printer;

		text_append(&command->text, piece->text, piece->text_length);
		if (piece->argument == FORMAT_NOTHING)
			break;
		into_value.out = &value;
		into_value.escape = false;
		print_argument(&into_value, piece, &arguments);
		if (piece_is_integer(piece) || piece->argument == FORMAT_FLOAT) {
			text_append(&command->text, value.bytes, value.length);
			continue;
		}
		text_putc(&command->text, '\0');
		vec_push_in(&command->arena, &command->script.slots,
			    { arena_strdup(&command->arena, text_string(&value)),
			      arguments.next[-1].is_constant });
	}
}

/* Named variables, unlike $1, also reach into the script's functions and survive `shift`. */
static void write_script(const struct system_command *command, struct text *out)
{
	const shell_slot_list *slots = &command->script.slots;

	for (size_t i = 1; i <= slots->count; i++)
		text_printf(out, "dowse_%zu=$1; shift; ", i);
	text_puts(out, command->text.bytes);
	for (size_t i = 1; i <= slots->count; i++) {
		const struct shell_slot *slot = &slots->items[i - 1];
		const char *pause = slot->in_single_quotes ? "'" : "";

		/* This form is one unsplit word both outside double quotes and inside them. */
		text_printf(out, "%s${dowse_%zu+\"$dowse_%zu\"}%s%s", pause, i, i, pause,
			    slot->at + 1);
	}
}

static char **shell_arguments(struct system_command *command)
{
	const shell_slot_list *slots = &command->script.slots;
	char **argv = arena_array(&command->arena, slots->count + 5, sizeof(*argv));
	CLEANUP(text_free) struct text script = { 0 };

	write_script(command, &script);
	argv[0] = argv[3] = "sh";
	argv[1] = "-c";
	argv[2] = arena_strdup(&command->arena, text_string(&script));
	for (size_t i = 0; i < slots->count; i++)
		argv[4 + i] = (char *)slots->items[i].value;
	return argv;
}

/* The shell must not inherit the signals that Dowse blocks or ignores. */
static struct error *spawn_and_wait(char **argv)
{
	posix_spawnattr_t attributes;
	sigset_t signals;
	pid_t pid;

	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attributes, &signals);
	sigaddset(&signals, SIGPIPE);
	posix_spawnattr_setsigdefault(&attributes, &signals);

	int code = posix_spawn(&pid, "/bin/sh", NULL, &attributes, argv, environ);

	posix_spawnattr_destroy(&attributes);
	if (code)
		return error_system(code, "cannot start /bin/sh");
	while (waitpid(pid, NULL, 0) < 0 && errno == EINTR)
		continue;
	return NULL;
}

struct error *shell_run(const struct printer *printer, const struct action *action,
			const void *payload)
{
	CLEANUP(command_free) struct system_command command = { 0 };
	const string_list *trusted = &printer->options->text_commands;

	fill_format(&command, printer, action, payload);
	shell_parse(&command.arena, &command.text, &command.script);
	TRY(error_wrap(shell_check(&command.script, trusted->items, trusted->count),
		       "system() was not run"));
	return spawn_and_wait(shell_arguments(&command));
}
