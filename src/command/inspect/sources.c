#include "command/inspect/sources.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>

#include "base/file.h"
#include "process/regular_file.h"

enum {
	SOURCE_LIMIT = 64 << 20,
	SHOWN_LINE_LIMIT = 200,
};

struct error *sources_add_folder(struct source_cache *sources, const char *folder)
{
	AUTO_CLOSE int fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		return error_system(errno, "cannot look for source files in %s", folder);
	vec_push(&sources->folders, folder);
	return NULL;
}

void sources_free(struct source_cache *sources)
{
	vec_free(&sources->folders);
	map_free(&sources->files);
	arena_free(&sources->arena);
}

static char *trimmed(char *line)
{
	char *end = line + strlen(line);

	while (end > line && isspace((unsigned char)end[-1]))
		*--end = '\0';
	line += strspn(line, " \t");
	for (char *tab = line; (tab = strchr(tab, '\t'));)
		*tab = ' ';
	if (end - line > SHOWN_LINE_LIMIT)
		line[SHOWN_LINE_LIMIT] = '\0';
	return line;
}

static bool is_newer(int source, const struct elf_file *built)
{
	struct stat edited, linked;

	return built && !fstat(source, &edited) && !fstat(built->fd, &linked) &&
	       edited.st_mtime > linked.st_mtime;
}

/* Takes over `fd`, which may be -1. */
static bool read_lines(struct arena *arena, int fd, const struct source_frame *frame,
		       struct source_file *file)
{
	AUTO_CLOSE int owned = fd;
	AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", fd);
	CLEANUP(text_free) struct text contents = { 0 };

	if (fd < 0 || !lseek(fd, 0, SEEK_END))
		return false;
	error_free(file_read(link, SOURCE_LIMIT, &contents));
	for (char *rest = arena_strdup(arena, text_string(&contents)), *line;
	     (line = strsep(&rest, "\n"));)
		vec_push_in(arena, &file->lines, trimmed(line));
	file->is_newer = is_newer(fd, frame->file);
	return true;
}

/* The user's folder is read with our privileges, so an untrusted path must not escape it. */
static int open_in_folder(const char *folder, const char *path, const struct process *process)
{
	AUTO_CLOSE int directory = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return open_stored_file(directory, path, 0,
				process_is_trusted(process) ? 0 : RESOLVE_BENEATH);
}

static int open_as_named(const struct source_frame *frame)
{
	AUTO_FREE char *path = frame->directory && *frame->path != '/'
				       ? xasprintf("%s/%s", frame->directory, frame->path)
				       : xstrdup(frame->path);
	int fd = process_open_path(frame->process, path, 0);

	if (fd < 0 && errno == EACCES && !process_is_trusted(frame->process))
		notice("warning: %s is not shown, since user %u, whose program "
		       "names it, may not read it; name its folder with --source",
		       path, credentials_user(&frame->process->credentials));
	return fd;
}

/* In a folder that the user named, the longest end of the path that exists there. */
static void find_lines(struct source_cache *sources, const struct source_frame *frame,
		       struct source_file *file)
{
	vec_for_each(folder, &sources->folders) {
		for (const char *end = frame->path; end; end = strchr(end, '/')) {
			end += strspn(end, "/");
			if (read_lines(&sources->arena,
				       open_in_folder(*folder, end, frame->process), frame, file))
				return;
		}
	}
	read_lines(&sources->arena, open_as_named(frame), frame, file);
}

static bool is_word_character(char character)
{
	return isalnum((unsigned char)character) || character == '_';
}

static bool names_function(const char *line, const char *name)
{
	for (const char *at = line; (at = strstr(at, name)); at++) {
		const char *after = at + strlen(name);

		if ((at == line || !is_word_character(at[-1])) && after[strspn(after, " ")] == '(')
			return true;
	}
	return false;
}

static bool starts_with_macro(const char *line)
{
	const char *end = line;

	while (is_word_character(*end))
		end++;
	return end > line && *end == '(';
}

/* A function that a macro defines is not named on its line, and mostly nowhere else either. */
static bool has_moved(const struct source_file *file, const struct declared_function *function)
{
	const char *line =
		function->line <= file->lines.count ? file->lines.items[function->line - 1] : "";

	if (strstr(line, function->name) || starts_with_macro(line))
		return false;
	vec_for_each(other, &file->lines) {
		if (names_function(*other, function->name))
			return true;
	}
	return false;
}

/*
 * Compilers seldom record a checksum, but they do record the line of each function. An edit moves
 * all the functions after it, so one odd function among others that are in place is no sign.
 */
static size_t count_trusted_lines(const struct source_file *file, const struct source_frame *frame)
{
	AUTO_VEC declared_function_list functions = { 0 };

	source_frame_list_functions(frame, &functions);
	for (size_t i = 0; i < functions.count; i++) {
		if (has_moved(file, &functions.items[i]) &&
		    (i + 1 == functions.count || has_moved(file, &functions.items[i + 1])))
			return MIN(i ? functions.items[i - 1].line : 0, file->lines.count);
	}
	return file->lines.count;
}

static struct source_file *read_file(struct source_cache *sources, const struct source_frame *frame)
{
	struct source_file *file = arena_alloc(&sources->arena, sizeof(*file));

	find_lines(sources, frame, file);
	file->trusted_lines = file->lines.count ? count_trusted_lines(file, frame) : 0;
	if (file->trusted_lines < file->lines.count)
		notice("warning: %s is not the source of this build, so it is not used from line "
		       "%zu on",
		       frame->path, file->trusted_lines + 1);
	else if (file->is_newer)
		notice("warning: %s is newer than the build, so its lines may not be what runs",
		       frame->path);
	return file;
}

struct source_file *sources_file(struct source_cache *sources, const struct source_frame *frame)
{
	if (!frame->path || !frame->line)
		return NULL;

	AUTO_FREE char *key = xasprintf("%p %s//%s", (const void *)frame->process,
					frame->directory ?: "", frame->path);
	struct source_file *file = map_get_string(&sources->files, key);

	if (!file) {
		file = read_file(sources, frame);
		map_put_string(&sources->files, key, file);
	}
	return frame->line <= file->trusted_lines ? file : NULL;
}

const char *sources_line(struct source_cache *sources, const struct source_frame *frame)
{
	const struct source_file *file = sources_file(sources, frame);

	return file ? file->lines.items[frame->line - 1] : NULL;
}
