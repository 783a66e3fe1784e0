#include "output/metrics/textfile.h"

#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>

#include "base/atomic_file.h"
#include "base/file.h"
#include "process/regular_file.h"

enum {
	LARGEST_FILE = 64 << 20,
	LONGEST_LINE = 1024,
};

DEFINE_CLEANUP(DIR *, closedir)

void metric_declarations_free(struct metric_declarations *declarations)
{
	map_free(&declarations->by_name);
	arena_free(&declarations->arena);
}

/* # HELP NAME TEXT, or # TYPE NAME TYPE */
static void read_line(struct metric_declarations *declarations, char *line)
{
	bool is_help = string_starts_with(line, "# HELP " METRIC_PREFIX);

	if (!is_help && !string_starts_with(line, "# TYPE " METRIC_PREFIX))
		return;

	char *rest = line + strlen("# HELP ");
	const char *name = strsep(&rest, " ");

	if (!rest)
		return;

	void **slot = map_slot(&declarations->by_name, name, strlen(name));
	struct metric_declaration *declaration = *slot =
		*slot ?: arena_alloc(&declarations->arena, sizeof(*declaration));

	*(is_help ? &declaration->help : &declaration->type) =
		arena_strndup(&declarations->arena, rest, strcspn(rest, "\r\n"));
}

/* Other users may write to the folder, so no link is followed, and no file is read without end. */
static void read_file(struct metric_declarations *declarations, int folder, const char *name)
{
	int fd = open_stored_file(folder, name, O_NOFOLLOW, 0);
	CLEANUP(fclose_at) FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
	char line[LONGEST_LINE];

	while (file && ftell(file) < LARGEST_FILE && fgets(line, sizeof(line), file))
		read_line(declarations, line);
}

void textfile_read_neighbours(const char *path, struct metric_declarations *declarations)
{
	AUTO_FREE char *for_folder = xstrdup(path), *for_name = xstrdup(path);
	const char *own_name = basename(for_name);
	CLEANUP(closedir_at)
	DIR *folder = string_ends_with(path, TEXTFILE_SUFFIX) ? opendir(dirname(for_folder)) : NULL;

	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		if (string_ends_with(entry->d_name, TEXTFILE_SUFFIX) &&
		    strcmp(entry->d_name, own_name))
			read_file(declarations, dirfd(folder), entry->d_name);
	}
}

/* This runs unattended in a collector's folder, so it follows no link there, not even root's. */
struct error *textfile_replace(const char *path, const struct text *contents)
{
	CLEANUP(atomic_file_discard) struct atomic_file file = { 0 };

	TRY(atomic_file_begin(&file, path, LAST_LINK_KEEP));
	TRY(atomic_file_commit(&file, contents->bytes, contents->length));
	if (S_ISLNK(file.target.status.st_mode))
		notice("replaced the symbolic link %s, since --metrics does not "
		       "write through one",
		       path);
	return NULL;
}
