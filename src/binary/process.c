#include "binary/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>

#include "base/file.h"
#include "binary/elf_file.h"

#define PROC_LIMIT (256 << 20)
#define DELETED " (deleted)"

static struct error *read_proc(pid_t pid, const char *name, struct text *contents)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/%s", pid, name);

	return file_read(path, PROC_LIMIT, contents);
}

long process_status(pid_t pid, const char *field)
{
	CLEANUP(text_free) struct text status = { 0 };
	AUTO_FREE char *label = xasprintf("\n%s:\t", field);

	error_free(read_proc(pid, "status", &status));

	char *line = strstr(text_string(&status), label);

	if (!line)
		return -1;
	*strchrnul(line + 1, '\n') = '\0';
	return strtol(strrchr(line, '\t'), NULL, 10);
}

int process_open_root(pid_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/root", pid);
	struct statx theirs, ours;

	if (statx(AT_FDCWD, path, 0, STATX_INO | STATX_MNT_ID, &theirs) ||
	    statx(AT_FDCWD, "/", 0, STATX_INO | STATX_MNT_ID, &ours) ||
	    (theirs.stx_mnt_id == ours.stx_mnt_id && theirs.stx_ino == ours.stx_ino))
		return -1;
	return open(path, O_PATH | O_CLOEXEC);
}

int process_open_file(pid_t pid, const struct process_file *file)
{
	if (!file->end)
		return open_regular_file(-1, file->path);

	AUTO_FREE char *path =
		xasprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, file->start, file->end);
	int fd = open_regular_file(-1, path);
	struct stat status;

	if (fd >= 0)
		return fd;

	/* map_files takes CAP_SYS_ADMIN, and changes as the loader splits its first mapping. */
	AUTO_CLOSE int root = process_open_root(pid);

	fd = open_regular_file(root, file->path);
	if (fd < 0 || (!fstat(fd, &status) && status.st_ino == file->inode))
		return fd;
	close(fd);
	errno = ESTALE;
	return -1;
}

void process_list(struct arena *arena, pid_list *pids)
{
	DIR *proc = opendir("/proc");

	for (const struct dirent *entry; proc && (entry = readdir(proc));) {
		pid_t pid = strtol(entry->d_name, NULL, 10);

		if (pid > 0)
			vec_push_in(arena, pids, pid);
	}
	if (proc)
		closedir(proc);
}

static void add_file(struct arena *arena, process_file_list *files, struct process_file file)
{
	vec_for_each(known, files) {
		if (known->inode == file.inode &&
		    (known->device == file.device || !strcmp(known->path, file.path))) {
			known->is_program |=
				file.is_program; /* it may have several mappings of code */
			return;
		}
	}
	file.path = arena_strdup(arena, file.path);
	vec_push_in(arena, files, file);
}

/* Where the kernel put the program and its loader. */
struct landmarks {
	uint64_t entry, loader;
};

/* The vector's words are the process's own, and 32-bit ones leave no zeros in their high halves. */
static struct landmarks read_landmarks(pid_t pid)
{
	CLEANUP(text_free) struct text bytes = { 0 };
	struct landmarks marks = { 0 };

	error_free(read_proc(pid, "auxv", &bytes));

	struct reader vector = reader_over(bytes.bytes, bytes.length, BYTE_ORDER == BIG_ENDIAN);
	unsigned word = reader_unsigned(&vector, 8) >> 32 ? 4 : 8;

	reader_seek(&vector, 0);
	for (uint64_t key; (key = reader_unsigned(&vector, word));) {
		uint64_t value = reader_unsigned(&vector, word);

		if (key == AT_ENTRY)
			marks.entry = value;
		else if (key == AT_BASE)
			marks.loader = value;
	}
	return marks;
}

static bool parse_mapping(char *line, struct process_file *file, bool *is_code)
{
	char *next;

	file->start = strtoull(line, &next, 16);
	file->end = strtoull(next + 1, &next, 16);
	if (strlen(next) < strlen(" r-xp 0 0:0 0"))
		return false;
	*is_code = next[3] == 'x' && next[4] == 'p';
	file->offset = strtoull(next + strlen(" r-xp "), &next, 16);

	unsigned high = strtoul(next, &next, 16), low = strtoul(next + 1, &next, 16);

	file->device = makedev(high, low);
	file->inode = strtoull(next, &next, 10);
	next += strspn(next, " ");

	size_t length = strlen(next);

	if (length > strlen(DELETED) && !strcmp(next + length - strlen(DELETED), DELETED))
		next[length - strlen(DELETED)] = '\0';
	file->path = next;
	file->is_vdso = !strcmp(next, "[vdso]");
	return file->inode || file->is_vdso;
}

static struct error *add_mapped(pid_t pid, struct arena *arena, process_file_list *files)
{
	CLEANUP(text_free) struct text maps = { 0 };
	struct landmarks marks = read_landmarks(pid);
	uint64_t loader_inode = 0;

	TRY(read_proc(pid, "maps", &maps));
	for (char *rest = text_string(&maps), *line; (line = strtok_r(rest, "\n", &rest));) {
		struct process_file file = { 0 };
		bool is_code;

		if (!parse_mapping(line, &file, &is_code))
			continue;
		if (file.start == marks.loader)
			loader_inode = file.inode;
		file.is_program = marks.entry >= file.start && marks.entry < file.end;
		file.is_loader = loader_inode && file.inode == loader_inode;
		if (is_code)
			add_file(arena, files, file);
	}
	return NULL;
}

/* What `ldd` does. A failure is left for the process itself to report when it runs. */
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
static void add_listed(char *line, struct arena *arena, process_file_list *files)
{
	char *arrow = strstr(line, " => "), *end = strrchr(line, '(');
	char *path = arrow ? arrow + strlen(" => ") : line + strspn(line, "\t");
	char real[PATH_MAX];
	struct stat status;

	if (!end || end <= path)
		return;
	end[-1] = '\0';
	if (strchr(path, '/') && realpath(path, real) && !stat(real, &status))
		add_file(arena, files,
			 (struct process_file){ real, .device = status.st_dev,
						.inode = status.st_ino });
}

struct error *process_files(pid_t pid, struct arena *arena, process_file_list *files)
{
	CLEANUP(text_free) struct text answer = { 0 };
	const char *program = NULL, *loader = NULL;

	TRY(add_mapped(pid, arena, files));
	vec_for_each(file, files) {
		if (file->is_program)
			program = file->path;
		else if (file->is_loader)
			loader = file->path;
		else if (!file->is_vdso)
			return NULL;
	}

	/* The loader of anyone else's process is not ours to run. */
	if (program && loader && process_status(pid, "TracerPid") == getpid())
		ask_loader(loader, program, &answer);
	for (char *rest = text_string(&answer), *line; (line = strtok_r(rest, "\n", &rest));)
		add_listed(line, arena, files);
	return NULL;
}
