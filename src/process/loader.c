#include "process/loader.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

/* A failure is left for the process itself to report when it runs. */
static void ask_loader(const char *loader, const char *program, struct text *answer)
{
	char *arguments[] = { (char *)loader, "--list", (char *)program, NULL };
	posix_spawn_file_actions_t actions;
	int ends[2];
	pid_t child;

	if (pipe2(ends, O_CLOEXEC))
		return;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);

	bool started = !posix_spawn(&child, loader, &actions, NULL, arguments, environ);

	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	for (char buffer[4096]; started;) {
		ssize_t size = TEMP_FAILURE_RETRY(read(ends[0], buffer, sizeof(buffer)));

		if (size <= 0)
			break;
		text_append(answer, buffer, size);
	}
	close(ends[0]);
	if (started)
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
}

/* Each line is "\tNAME => PATH (0xADDRESS)" or "\tPATH (0xADDRESS)". */
static void add_listed(char *line, struct arena *arena, library_list *libraries)
{
	char *arrow = strstr(line, " => "), *end = strrchr(line, '(');
	char *path = arrow ? arrow + strlen(" => ") : line + strspn(line, "\t");
	char real[PATH_MAX];

	if (!end || end <= path)
		return;
	end[-1] = '\0';
	if (strchr(path, '/') && realpath(path, real))
		vec_push_in(arena, libraries, arena_strdup(arena, real));
}

void loader_list_libraries(const struct process *process, const char *loader, const char *program,
			   struct arena *arena, library_list *libraries)
{
	CLEANUP(text_free) struct text answer = { 0 };

	/* A set-user-ID command has left our user by now. */
	if (!process->is_held || process->credentials.fs_uid != geteuid())
		return;
	ask_loader(loader, program, &answer);
	for (char *rest = text_string(&answer), *line; (line = strtok_r(rest, "\n", &rest));)
		add_listed(line, arena, libraries);
}
