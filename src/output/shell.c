/*
 * Only the format and numbers go into the shell's script. Each string travels as an argument of
 * the shell, and the script refers to it through a variable, whose value a shell never parses.
 * To quote that reference rightly, the format's own quotes are followed as the script grows.
 *
 * There are places where a shell does parse a value: arithmetic, ${...}, and commands such as
 * `eval` or `sh -c`. There a string is let through only if it has no character with a meaning.
 * Where no reference can be written (after \, $ or <<), a string is always refused.
 */
#include "output/shell.h"

#include <ctype.h>
#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

struct command {
	struct arena arena;
	struct text script;
	size_t scanned;
	struct text closers; /* for each construct that is open, the character that ends it */
	bool here_document;
	bool dangling; /* the script ends in \ or $ */
	VEC(char *) values;
};

static void command_free(struct command *command)
{
	arena_free(&command->arena);
	text_free(&command->script);
	text_free(&command->closers);
}

static char innermost(const struct command *command)
{
	return command->closers.length ? command->closers.bytes[command->closers.length - 1] : '\0';
}

/* What closes the construct that starts at `at`, if one does. */
static char closer_of(const char *at, char previous, char inside)
{
	if (*at == '`' || (previous == '$' && (*at == '(' || *at == '{' || *at == '[')))
		return *at == '`' ? '`' : *at == '(' ? ')' : *at == '{' ? '}' : ']';
	if (inside == '"')
		return '\0';
	if (*at == '#' && strchr(" \t\n;&|(", previous))
		return '\n';
	return *at == '(' ? ')' : *at == '"' || *at == '\'' ? *at : '\0';
}

/* Follows the quotes in what was appended since the last call. */
static void scan(struct command *command)
{
	const char *script = text_string(&command->script);

	command->dangling = false;
	for (const char *at = script + command->scanned; *at; at++) {
		char inside = innermost(command), previous = at > script ? at[-1] : ' ';
		char closer = closer_of(at, previous, inside);

		if (*at == inside) {
			command->closers.length--;
		} else if (inside == '\'' || inside == '\n') {
			continue;
		} else if (*at == '\\' || *at == '$') {
			command->dangling = !at[1];
			at += *at == '\\' && at[1];
		} else if (closer) {
			text_putc(&command->closers, closer);
		} else if (*at == '<' && previous == '<' && inside != '"') {
			command->here_document = true;
		}
	}
	command->scanned = command->script.length;
}

static bool has_word(const char *text, const char *word)
{
	for (const char *at = text; (at = strstr(at, word)); at++) {
		char before = at > text ? at[-1] : ' ', after = at[strlen(word)];

		if (strchr(" \t\n;&|(`/\"'\\", before) && strchr(" \t\n;&|)`\"'<>", after))
			return true;
	}
	return false;
}

/* The word of the format that would parse a string again, or NULL. */
static const char *reparser(const char *format)
{
	static const char *const words[] = {
		"eval", "sh",   "ash",   "bash",  "dash",  "ksh",    "zsh",     "ssh",
		"su",   "trap", "alias", "watch", "flock", "script", "runuser", "$SHELL",
	};

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (has_word(format, words[i]))
			return words[i];
	}
	return NULL;
}

static bool may_be_arithmetic(const struct command *command, const char *format)
{
	size_t depth = command->closers.length;

	return strstr(format, "((") || strstr(format, "[[") || has_word(format, "let") ||
	       (depth && (memchr(command->closers.bytes, '}', depth) ||
			  memchr(command->closers.bytes, ']', depth)));
}

static bool is_made_of(const char *value, const char *punctuation)
{
	while (isalnum((unsigned char)*value) || (*value && strchr(punctuation, *value)))
		value++;
	return !*value;
}

static struct error *check_place(const struct command *command, const char *format,
				 const char *value)
{
	const char *word = reparser(format);

	if (command->here_document)
		return error_new("a string cannot follow the start of a here-document");
	if (command->dangling)
		return error_new("a string cannot follow \\ or $");
	if (may_be_arithmetic(command, format) && !is_made_of(value, "_."))
		return error_new(
			"a string with spaces or punctuation could be taken as arithmetic");
	if (word && !is_made_of(value, "_.,:/@+-"))
		return error_new("'%s' could take the spaces or punctuation in a string as syntax",
				 word);
	return NULL;
}

static struct error *add_string(struct command *command, const char *format, const char *value)
{
	scan(command);
	TRY(check_place(command, format, value));
	vec_push_in(&command->arena, &command->values, arena_strdup(&command->arena, value));

	/* This form is one unsplit word both outside double quotes and inside them. */
	const char *pause = innermost(command) == '\'' ? "'" : "";

	text_printf(&command->script, "%s${dowse_%zu+\"$dowse_%zu\"}%s", pause,
		    command->values.count, command->values.count, pause);
	command->scanned = command->script.length;
	return NULL;
}

static struct error *build_script(struct command *command, const struct printer *printer,
				  const struct action *action, const void *payload)
{
	struct arguments arguments = { action->fields.items, payload };

	vec_for_each(piece, &action->format->pieces) {
		CLEANUP(text_free) struct text value = { 0 };
		struct printer into_value = *printer;

		text_append(&command->script, piece->text, piece->text_length);
		if (piece->argument == FORMAT_NOTHING)
			break;
		into_value.out = &value;
		into_value.escape = false;
		print_argument(&into_value, piece, &arguments);
		if (piece_is_integer(piece) || piece->argument == FORMAT_FLOAT)
			text_append(&command->script, value.bytes, value.length);
		else
			TRY(add_string(command, action->format->source, text_string(&value)));
	}
	return NULL;
}

/* Named variables, unlike $1, also reach into the script's functions and survive `shift`. */
static char **shell_arguments(struct command *command)
{
	char **argv = arena_array(&command->arena, command->values.count + 5, sizeof(*argv));
	CLEANUP(text_free) struct text script = { 0 };

	for (size_t i = 1; i <= command->values.count; i++) {
		text_printf(&script, "dowse_%zu=$1; shift; ", i);
		argv[3 + i] = command->values.items[i - 1];
	}
	text_puts(&script, text_string(&command->script));
	argv[0] = argv[3] = "sh";
	argv[1] = "-c";
	argv[2] = arena_strdup(&command->arena, text_string(&script));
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
	CLEANUP(command_free) struct command command = { 0 };

	TRY(error_wrap(build_script(&command, printer, action, payload), "system() was not run"));
	return spawn_and_wait(shell_arguments(&command));
}
