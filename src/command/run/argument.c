#include "command/run/argument.h"

#include <ctype.h>
#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <string.h>
#include <unistd.h>

#include "process/cgroup.h"

#define TARGET_MACRO "$target"
#define ARGUMENT_HEADING " * $1: "
#define DEFAULT_HEADING "(default "

struct error *tool_argument_take(struct arena *arena, const char *tool, const char *script,
				 char **given, struct tool_argument *argument)
{
	const char *meaning = strstr(script, ARGUMENT_HEADING);

	argument->needs_target = strstr(script, "\npid" TARGET_MACRO);
	if (!meaning)
		return *given ? error_usage("%s takes no argument", tool) : NULL;
	meaning += strlen(ARGUMENT_HEADING);
	meaning = arena_strndup(arena, meaning, strcspn(meaning, "\n") - strlen("."));

	const char *usual = strstr(meaning, DEFAULT_HEADING);

	usual = usual ? usual + strlen(DEFAULT_HEADING) : NULL;

	bool is_number = usual && isdigit((uint8_t)*usual);

	if (*given ? given[1] || (is_number && given[0][strspn(*given, "0123456789")]) : !usual)
		return error_usage("%s takes one %s: %s", tool,
				   is_number ? "whole number" : "argument", meaning);
	argument->names_file = usual && !is_number;
	argument->names_probes = !usual;
	argument->words[0] = *given || !argument->names_file
				     ? *given
				     : arena_strndup(arena, usual, strcspn(usual, ")"));
	return NULL;
}

/* A bare name is that of a library of the system, which lies beside libc. */
static struct error *find_file(struct arena *arena, const char *name, const char **path)
{
	Dl_info libc;

	*path = name;
	if (strchr(name, '/') || !dladdr(gnu_get_libc_version(), &libc))
		return NULL;
	*path = arena_printf(arena, "%.*s%s", (int)(basename(libc.dli_fname) - libc.dli_fname),
			     libc.dli_fname, name);
	return access(*path, F_OK) ? error_new("there is no %s; give the library's path, or a "
					       "process with -c or -p",
					       *path)
				   : NULL;
}

/* A container has libraries of its own, which the uprobe provider then finds by their names. */
static bool has_other_root(struct arena *arena, const struct cgroup *cgroup)
{
	pid_list pids = { 0 };

	cgroup_list_processes(cgroup, arena, &pids);
	vec_for_each(pid, &pids) {
		AUTO_PROCESS struct process *process = NULL;

		error_free(process_open(*pid, &process));
		if (process && process->root >= 0)
			return true;
	}
	return false;
}

struct error *tool_argument_aim(struct arena *arena, const struct session *session,
				struct tool_argument *argument)
{
	const struct cgroup *scope = session->options.scope;
	pid_t target = session->target ? session->target->pid : 0;
	const char *word = argument->words[0], *macro = word ? strstr(word, TARGET_MACRO) : NULL;

	if (!target && (macro || argument->needs_target))
		return error_usage(TARGET_MACRO " needs a process: name one with -c or -p");
	if (argument->names_file && target) {
		argument->words[0] = arena_printf(arena, "pid%d:%s", target, word);
	} else if (argument->names_file) {
		if (!scope || !has_other_root(arena, scope))
			TRY(find_file(arena, word, &word));
		argument->words[0] = arena_printf(arena, "uprobe:%s", word);
	} else if (macro) {
		argument->words[0] = arena_printf(arena, "%.*s%d%s", (int)(macro - word), word,
						  target, macro + strlen(TARGET_MACRO));
	}
	return NULL;
}
