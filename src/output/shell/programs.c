/*
 * This is a list of what is safe, so a program that it lacks costs a refusal and never a command.
 * To belong here, a program must have no option, operand or input that makes it run anything, or
 * else a condition that rules those out.
 */
#include "output/shell/programs.h"

#include <fcntl.h>
#include <regex.h>
#include <sys/stat.h>

#include "base/file.h"

struct shell_arguments {
	const struct shell_word *next, *end;
};

static bool is_among(const char *name, const char *list)
{
	for (size_t length; *list; list += length + (list[length] == ' ')) {
		length = strcspn(list, " ");
		if (strlen(name) == length && !strncmp(name, list, length))
			return true;
	}
	return false;
}

static bool is_literal(const struct shell_word *word)
{
	return !word->has_slot && !word->has_expansion;
}

static bool is_literally(const struct shell_word *word, const char *list)
{
	return is_literal(word) && is_among(word->text, list);
}

static bool may_be_option(const struct shell_word *word)
{
	return word->may_split || *word->text == '-' || (!*word->text && word->has_expansion);
}

static bool has_only_own_options(struct shell_arguments arguments)
{
	for (const struct shell_word *word = arguments.next; word < arguments.end; word++) {
		if (!is_literal(word) && may_be_option(word))
			return false;
	}
	return true;
}

/* bash's printf -v takes a variable's name, and evaluates a subscript in it. */
static bool is_safe_printf(struct shell_arguments arguments)
{
	return arguments.next == arguments.end || is_literally(arguments.next, "--") ||
	       !may_be_option(arguments.next);
}

/* bash's test -v also evaluates a subscript in a variable's name. */
static bool is_safe_test(struct shell_arguments arguments)
{
	bool may_name_variable = false;

	for (const struct shell_word *word = arguments.next; word < arguments.end; word++) {
		if (word->may_split || (may_name_variable && !is_literal(word)))
			return false;
		may_name_variable = word->has_expansion || !strcmp(word->text, "-v");
	}
	return true;
}

/* read, export and the like also evaluate a subscript, in the name before any = sign. */
static bool has_literal_names(struct shell_arguments arguments)
{
	for (const struct shell_word *word = arguments.next; word < arguments.end; word++) {
		const char *equals =
			memchr(word->span.start, '=', word->span.end - word->span.start);
		size_t name_length = strcspn(word->span.start, "=\"'`$[");

		if (!is_literal(word) &&
		    (word->may_split || word->span.start + name_length != equals))
			return false;
	}
	return true;
}

static bool is_safe_find(struct shell_arguments arguments)
{
	for (const struct shell_word *word = arguments.next; word < arguments.end; word++) {
		if (is_among(word->text, "-exec -execdir -ok -okdir"))
			return false;
	}
	return has_only_own_options(arguments);
}

static bool matches(const struct shell_word *word, const char *pattern)
{
	regex_t compiled;

	if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB))
		abort();

	bool is_match = !regexec(&compiled, word->text, 0, NULL, 0);

	regfree(&compiled);
	return is_match;
}

/* awk runs a command only by system(), a pipe, or gawk's @. */
static bool is_safe_awk(struct shell_arguments arguments)
{
	const struct shell_word *word = arguments.next;

	for (bool is_value = false; word < arguments.end; word++) {
		if (word->may_split)
			return false;
		if (!is_value && !matches(word, "^-[Fv]"))
			break;
		if (!is_value && !word->text[2] && !is_literal(word))
			return false;
		is_value = !is_value && !word->text[2];
	}
	return word < arguments.end && is_literal(word) &&
	       !matches(word, "^-|system|@|(^|[^|])(\\|\\|)*\\|([^|]|$)") &&
	       has_only_own_options((struct shell_arguments){ word + 1, arguments.end });
}

/* GNU sed has a command and a flag that run text, so only s, p, d and q are let through. */
static bool is_safe_sed(struct shell_arguments arguments)
{
#define UP_TO(delimiter) "([^\\" delimiter "]|\\\\.)*[" delimiter "]"
#define SUBSTITUTION(delimiter) "s[" delimiter "]" UP_TO(delimiter) UP_TO(delimiter) "[gpI0-9]*"
	static const char script[] =
		"^(([0-9,$]*|/" UP_TO("/") ")([pdq]|" SUBSTITUTION("/") "|" SUBSTITUTION(
			"|") "|" SUBSTITUTION(",") "|" SUBSTITUTION("#") ")(; *|$))+$";
	const struct shell_word *word = arguments.next;

	while (word < arguments.end && is_literally(word, "-e -n -r -u -z -E"))
		word++;
	if (word == arguments.end || !is_literal(word) || !matches(word, script))
		return false;
	while (++word < arguments.end) {
		if (may_be_option(word))
			return false;
	}
	return true;
}

static bool is_regular_file(const char *path)
{
	struct stat file;

	return !stat(path, &file) && S_ISREG(file.st_mode);
}

static bool starts_with_script_file(struct shell_arguments arguments)
{
	return arguments.next < arguments.end && is_literal(arguments.next) &&
	       !may_be_option(arguments.next) && is_regular_file(arguments.next->text);
}

static const struct known_program {
	const char *names;
	enum program_kind kind;
	bool (*condition)(struct shell_arguments arguments); /* NULL if it always is of that kind */
} programs[] = {
	{ "echo true false kill pwd sleep date id who hostname uname uptime logger wall "
	  "notify-send",
	  PROGRAM_TEXT },
	{ "cat tac head tail wc cut tr uniq tee rev nl fold fmt column paste comm join seq expr "
	  "grep "
	  "egrep fgrep jq cmp diff od xxd hexdump strings base64 iconv cksum md5sum sha1sum "
	  "sha256sum sha512sum gzip gunzip bzip2 xz zstd",
	  PROGRAM_TEXT },
	{ "ls stat file du df basename dirname readlink realpath which touch mkdir mktemp rmdir rm "
	  "cp "
	  "mv ln chmod chown chgrp truncate sync getfacl lsattr findmnt",
	  PROGRAM_TEXT },
	{ "ps pgrep pidof pkill killall pstree pmap pwdx renice lsof fuser free vmstat ss netstat "
	  "dmesg readelf addr2line c++filt",
	  PROGRAM_TEXT },
	{ "sort curl wget getent", PROGRAM_TEXT, has_only_own_options },
	{ "printf", PROGRAM_TEXT, is_safe_printf },
	{ "test [", PROGRAM_TEXT, is_safe_test },
	{ "find", PROGRAM_TEXT, is_safe_find },
	{ "awk gawk mawk", PROGRAM_TEXT, is_safe_awk },
	{ "sed", PROGRAM_TEXT, is_safe_sed },

	/* An assignment before a special built-in outlasts it. */
	{ ": set shift cd exit return break continue times", PROGRAM_STORES },
	{ "read export readonly unset wait umask", PROGRAM_STORES, has_literal_names },

	{ "sh dash bash python python3 perl ruby node php lua", PROGRAM_SCRIPT,
	  starts_with_script_file },

	/* These join their arguments into a command, even where a script stands in for one. */
	{ "ssh su runuser watch flock script parallel", PROGRAM_UNKNOWN },
};

static const struct known_program *program_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(programs); i++) {
		if (is_among(name, programs[i].names))
			return &programs[i];
	}
	return NULL;
}

size_t shell_program_index(const struct shell_command *command)
{
	const struct shell_word *words = command->words.items;
	size_t index = 0;

	while (index < command->words.count) {
		bool is_timeout = is_literally(&words[index], "timeout");
		size_t next = index + 1 + is_timeout;

		if (!is_timeout &&
		    !is_literally(&words[index], "builtin command env eval exec nice "
						 "nohup setsid sudo time"))
			break;
		if (next >= command->words.count || *words[next].own_text == '-' ||
		    strchr(words[next].own_text, '=') ||
		    (is_timeout &&
		     (!is_literal(&words[index + 1]) || may_be_option(&words[index + 1]))))
			break;
		index = next;
	}
	return index;
}

static bool is_script_path(const char *path)
{
	AUTO_CLOSE int fd = strchr(path, '/') && is_regular_file(path)
				    ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)
				    : -1;
	char start[2];

	return pread(fd, start, sizeof(start), 0) == sizeof(start) && !memcmp(start, "#!", 2);
}

static bool is_system_program(const char *path)
{
	AUTO_FREE char *folder = allocated(strndup(path, basename(path) - path));

	return !*folder || is_among(folder, "/bin/ /sbin/ /usr/bin/ /usr/sbin/");
}

enum program_kind shell_program_kind(const struct shell_command *command)
{
	const struct shell_word *words = command->words.items;
	size_t index = shell_program_index(command);

	if (!command->words.count)
		return PROGRAM_STORES;
	for (size_t i = 0; i <= index; i++) {
		if (is_among(words[i].own_text, "eval trap alias let declare typeset [["))
			return PROGRAM_EVALUATES;
	}
	if (words[index].has_expansion)
		return PROGRAM_UNKNOWN;

	const char *path = words[index].text;
	const struct known_program *program = program_named(basename(path));
	struct shell_arguments arguments = { &words[index + 1], words + command->words.count };

	if (!program)
		return is_script_path(path) ? PROGRAM_SCRIPT : PROGRAM_UNKNOWN;
	if (program->kind != PROGRAM_SCRIPT && !is_system_program(path))
		return PROGRAM_UNKNOWN;
	return !program->condition || program->condition(arguments) ? program->kind
								    : PROGRAM_UNKNOWN;
}
