#include "process/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "abi/process_snapshot.h"
#include "base/duration.h"
#include "base/file.h"
#include "base/limits.h"
#include "process/regular_file.h"

enum {
	PROC_LIMIT = 256 << 20,
	NO_GROUP = 65534,
};

/* A descriptor of /proc/PID is safe from pid reuse: openat() fails once the process has gone. */
static int open_pid_directory(pid_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d", pid);
	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* Returns 0 or an errno. */
static int read_entry(int directory, const char *name, struct text *contents)
{
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d/%s", directory, name);
	struct error *error = file_read(path, PROC_LIMIT, contents);
	int code = error ? error->code : 0;

	error_free(error);
	return code == ESRCH ? ENOENT : code;
}

/* From /proc/PID/stat. */
struct process_stat {
	bool has_memory; /* its first thread */
	pid_t parent;
	uint64_t start_time;
};

/* The second field is the command's name, which may hold spaces and parentheses. */
static bool read_stat(int directory, struct process_stat *stat)
{
	enum {
		FIRST_AFTER_NAME = 3,
		PARENT = 4,
		START_TIME = 22,
		MEMORY_SIZE = 23
	};
	CLEANUP(text_free) struct text line = { 0 };
	const char *at = directory < 0 || read_entry(directory, "stat", &line)
				 ? NULL
				 : strrchr(text_string(&line), ')');

	for (int field = FIRST_AFTER_NAME; at && field <= MEMORY_SIZE && (at = strchr(at + 1, ' '));
	     field++) {
		if (field == MEMORY_SIZE)
			stat->has_memory = at[1] != '0';
		else if (field == PARENT)
			stat->parent = strtol(at, NULL, 10);
		else if (field == START_TIME)
			stat->start_time = strtoull(at, NULL, 10);
	}
	return at;
}

enum process_state process_state(const struct process *process)
{
	AUTO_CLOSE int directory = open_pid_directory(process->pid);
	struct process_stat stat = { 0 };

	if (!read_stat(directory, &stat))
		return PROCESS_GONE;
	return stat.start_time == process->start_time ? PROCESS_ALIVE : PROCESS_REPLACED;
}

/* A thread has a directory like its process's, though /proc does not list it. -1 if none lives. */
static int open_live_thread(int leader, pid_t pid)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	pid_list threads = { 0 };

	process_list_threads(pid, &arena, &threads);
	vec_for_each(thread, &threads) {
		int directory = open_pid_directory(*thread);
		char path[32];

		/* This shows that it still has its memory, and that its ID was not reused. */
		snprintf(path, sizeof(path), "task/%d/exe", *thread);
		if (directory >= 0 && readlinkat(leader, path, &(char){ 0 }, 1) > 0)
			return directory;
		close_at(&directory);
	}
	return -1;
}

static int open_directory(const struct process *process, bool *is_leaderless)
{
	int directory = open_pid_directory(process->pid);
	struct process_stat stat = { 0 };

	if (!read_stat(directory, &stat) || stat.start_time != process->start_time) {
		close_at(&directory);
		errno = ENOENT;
		return -1;
	}

	int thread = stat.has_memory ? -1 : open_live_thread(directory, process->pid);

	if (thread < 0)
		return directory;
	close(directory);
	*is_leaderless = true;
	return thread;
}

int process_open_directory(const struct process *process)
{
	return open_directory(process, &(bool){ false });
}

bool process_is_leaderless(const struct process *process)
{
	bool is_leaderless = false;

	close_at(&(int){ open_directory(process, &is_leaderless) });
	return is_leaderless;
}

struct error *process_read(const struct process *process, const char *name, struct text *contents)
{
	AUTO_CLOSE int directory = process_open_directory(process);
	int code = directory < 0 ? errno : read_entry(directory, name, contents);

	return code ? error_system(code, "cannot read /proc/%d/%s", process->pid, name) : NULL;
}

/* Reads the first numbers on a line of /proc/PID/status, and returns how many it got. */
static size_t status_numbers(const char *status, const char *field, int base, uint32_t *numbers,
			     size_t most)
{
	AUTO_FREE char *label = xasprintf("\n%s:", field);
	const char *line = strstr(status, label);
	AUTO_FREE char *copy =
		line ? allocated(strndup(line + 1, strcspn(line + 1, "\n"))) : xstrdup(":");
	size_t count = 0;

	for (char *at = strchr(copy, ':') + 1, *end; count < most; at = end) {
		uint32_t number = strtoull(at, &end, base);

		if (end == at)
			break;
		numbers[count++] = number;
	}
	return count;
}

static bool read_credentials(int directory, const char *status, struct credentials *credentials)
{
	uint32_t uids[4], gids[4]; /* real, effective, saved, file system */
	struct stat namespace;

	if (status_numbers(status, "Uid", 10, uids, 4) != 4 ||
	    status_numbers(status, "Gid", 10, gids, 4) != 4)
		return false;
	*credentials = (struct credentials){ uids[0], gids[0], uids[3], gids[3] };
	status_numbers(status, "CapEff", 16, &credentials->capabilities, 1);
	credentials->group_count =
		status_numbers(status, "Groups", 10, credentials->groups, CREDENTIALS_GROUPS);
	if (!fstatat(directory, "ns/user", &namespace, 0))
		credentials->user_namespace = namespace.st_ino;
	return true;
}

/* 0 if the field is missing. */
static pid_t innermost_id(const char *status, const char *field)
{
	uint32_t ids[33]; /* one for each level of pid namespaces */
	size_t count = status_numbers(status, field, 10, ids, ARRAY_SIZE(ids));

	return count ? (pid_t)ids[count - 1] : 0;
}

static bool is_our_root(int root)
{
	struct statx theirs, ours;

	return !statx(root, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &theirs) &&
	       !statx(AT_FDCWD, "/", 0, STATX_INO | STATX_MNT_ID, &ours) &&
	       theirs.stx_mnt_id == ours.stx_mnt_id && theirs.stx_ino == ours.stx_ino;
}

static bool read_root(struct process *process, int directory)
{
	int root = openat(directory, "root", O_PATH | O_CLOEXEC);
	char path[PATH_MAX] = "";

	if (root < 0)
		return false;
	close_at(&process->root);
	free(TAKE(process->root_path));
	process->root = root;
	if (is_our_root(root)) {
		close(root);
		process->root = -1;
	} else if (readlinkat(directory, "root", path, sizeof(path) - 1) > 1) {
		process->root_path = xstrdup(path);
	}
	return true;
}

static bool read_details(struct process *process, int directory)
{
	CLEANUP(text_free) struct text status = { 0 };

	if (read_entry(directory, "status", &status) ||
	    !read_credentials(directory, text_string(&status), &process->credentials))
		return false;
	process->inner_pid = innermost_id(status.bytes, "NStgid") ?: process->inner_pid;
	read_root(process, directory);
	return true;
}

static struct process *process_new(pid_t pid)
{
	struct process *process = xcalloc(1, sizeof(*process));

	*process = (struct process){ pid, pid, .root = -1, .tmp = -1, .references = 1 };
	return process;
}

struct error *process_open(pid_t pid, struct process **process)
{
	AUTO_PROCESS struct process *opened = process_new(pid);

	errno = 0;

	AUTO_CLOSE int directory = open_pid_directory(pid);
	struct process_stat stat = { 0 };

	if (!read_stat(directory, &stat) || !read_details(opened, directory)) {
		if (errno == EMFILE || errno == ENFILE || !proc_is_mounted())
			return error_system(errno, "cannot read /proc/%d", pid);

		struct error *error = error_new("there is no process %d", pid);

		error->code = ENOENT;
		return error;
	}
	opened->start_time = stat.start_time;
	if (!stat.has_memory)
		process_refresh(opened);
	*process = TAKE(opened);
	return NULL;
}

void process_refresh(struct process *process)
{
	AUTO_CLOSE int directory = process_open_directory(process);

	if (directory >= 0)
		read_details(process, directory);
}

/* /proc adds the offset of its reader's time namespace to a start time. */
static uint64_t start_time_in_ticks(uint64_t nanoseconds)
{
	CLEANUP(text_free) struct text offsets = { 0 };

	error_free(file_read("/proc/self/timens_offsets", PROC_LIMIT, &offsets));

	char *at = strstr(text_string(&offsets), "boottime");

	if (at) {
		nanoseconds += strtoll(at + strlen("boottime"), &at, 10) * SECOND;
		nanoseconds += strtoll(at, NULL, 10);
	}
	return nanoseconds / (SECOND / sysconf(_SC_CLK_TCK));
}

static bool has_root(const struct process *process, const struct root_identity *root)
{
	struct statx status;

	if (statx(process->root < 0 ? AT_FDCWD : process->root, process->root < 0 ? "/" : "",
		  AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &status))
		return false;
	return status.stx_mnt_id == root->mount_id && status.stx_ino == root->inode;
}

struct process *process_from_snapshot(const struct process_snapshot *snapshot)
{
	struct process *process = process_new(snapshot->pid);

	process->inner_pid = snapshot->inner_pid;
	process->start_time = start_time_in_ticks(snapshot->start_time);
	process->credentials = snapshot->credentials;

	AUTO_CLOSE int directory = process_open_directory(process);

	if (directory >= 0 && read_root(process, directory))
		return process;

	/* A process has no root from the moment that it begins to exit. */
	AUTO_CLOSE int parent = open_pid_directory(snapshot->parent);

	if (parent >= 0)
		read_root(process, parent);
	process->lacks_root = !has_root(process, &snapshot->root);
	return process;
}

bool process_borrow_root(struct process *process, const struct process_snapshot *snapshot,
			 const struct process *other)
{
	if (!other || other->root < 0 || !has_root(other, &snapshot->root))
		return false;
	if (other->tmp < 0 && !faccessat(other->root, "tmp", F_OK, AT_SYMLINK_NOFOLLOW))
		return false;
	close_at(&process->root);
	close_at(&process->tmp);
	free(process->root_path);
	process->root = fcntl(other->root, F_DUPFD_CLOEXEC, 0);
	process->tmp = fcntl(other->tmp, F_DUPFD_CLOEXEC, 0);
	process->root_path = other->root_path ? xstrdup(other->root_path) : NULL;
	process->lacks_root = process->root < 0;
	return true;
}

/* With no link in it, the path leads nowhere that the process could not go itself. */
void process_hold_tmp(struct process *process)
{
	struct open_how how = { .flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS };

	if (!process || process->root < 0 || process->lacks_root)
		return;

	AUTO_CLOSE int tmp = syscall(SYS_openat2, process->root, "tmp", &how, sizeof(how));
	AUTO_CLOSE int directory = process_open_directory(process);

	/* Once its mount namespace has ended, the path leads to what the mount had covered. */
	if (tmp >= 0 &&
	    (process->tmp < 0 || (directory >= 0 && !faccessat(directory, "root", F_OK, 0)))) {
		close_at(&process->tmp);
		process->tmp = tmp;
		tmp = -1;
	}
}

int process_open_in_tmp(struct process *process, const char *name)
{
	AUTO_FREE char *path = xasprintf("/tmp/%s", name);

	process_hold_tmp(process);
	if (process->tmp >= 0)
		return credentials_open(&process->credentials, process->tmp, name, O_NOFOLLOW,
					RESOLVE_BENEATH);
	errno = ENOENT;
	return process->lacks_root ? -1 : process_open_path(process, path, O_NOFOLLOW);
}

/* The owner need not be in the file's group. */
struct process *process_of_owner(int fd)
{
	struct stat status;

	if (fstat(fd, &status) || !status.st_uid || status.st_uid == geteuid())
		return NULL;

	struct process *owner = process_new(0);

	owner->credentials =
		(struct credentials){ status.st_uid, NO_GROUP, status.st_uid, NO_GROUP };
	return owner;
}

struct process *process_ref(struct process *process)
{
	if (process)
		__atomic_fetch_add(&process->references, 1, __ATOMIC_RELAXED);
	return process;
}

void process_unref(struct process *process)
{
	if (!process || __atomic_sub_fetch(&process->references, 1, __ATOMIC_ACQ_REL))
		return;
	close_at(&process->root);
	close_at(&process->tmp);
	free(process->root_path);
	free(process);
}

time_t process_start_date(const struct process *process)
{
	struct timespec since_boot;

	clock_gettime(CLOCK_BOOTTIME, &since_boot);
	return time(NULL) - since_boot.tv_sec + process->start_time / sysconf(_SC_CLK_TCK);
}

int process_open_outside(const struct process *process, const char *path)
{
	return credentials_open(&process->credentials, AT_FDCWD, path, 0, 0);
}

int process_open_path(const struct process *process, const char *path, int flags)
{
	if (!process)
		return open_stored_file(AT_FDCWD, path, flags, 0);
	if (process->root < 0)
		return credentials_open(&process->credentials, AT_FDCWD, path, flags, 0);
	return credentials_open(&process->credentials, process->root, path, flags, RESOLVE_IN_ROOT);
}

bool process_is_trusted(const struct process *process)
{
	return !process || (process->root < 0 && credentials_cover_ours(&process->credentials));
}

const char *process_inner_path(const struct process *process, const char *path)
{
	size_t length = process && process->root_path ? strlen(process->root_path) : 0;

	return length && !strncmp(path, process->root_path, length) && path[length] == '/'
		       ? path + length
		       : path;
}

static pid_t id_of_thread(pid_t thread, const char *field)
{
	AUTO_CLOSE int directory = open_pid_directory(thread);
	CLEANUP(text_free) struct text status = { 0 };

	if (directory < 0 || read_entry(directory, "status", &status))
		return 0;
	return innermost_id(text_string(&status), field);
}

pid_t process_of_thread(pid_t thread)
{
	return id_of_thread(thread, "Tgid");
}

pid_t process_inner_tid(pid_t thread)
{
	return id_of_thread(thread, "NSpid") ?: id_of_thread(thread, "Pid");
}

bool process_exists(pid_t pid)
{
	return pid && process_of_thread(pid) == pid;
}

static pid_t parent_of(pid_t pid)
{
	AUTO_CLOSE int directory = open_pid_directory(pid);
	struct process_stat stat = { 0 };

	return read_stat(directory, &stat) ? stat.parent : 0;
}

static void list_numbers(const char *path, struct arena *arena, pid_list *pids)
{
	DIR *folder = opendir(path);

	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		pid_t pid = strtol(entry->d_name, NULL, 10);

		if (pid > 0)
			vec_push_in(arena, pids, pid);
	}
	if (folder)
		closedir(folder);
}

void process_list(struct arena *arena, pid_list *pids)
{
	list_numbers("/proc", arena, pids);
}

void process_list_threads(pid_t pid, struct arena *arena, pid_list *threads)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/task", pid);

	list_numbers(path, arena, threads);
}

void process_list_tree(pid_t root, struct arena *arena, pid_list *pids)
{
	pid_list all = { 0 };
	size_t next = pids->count;

	process_list(arena, &all);

	pid_t *parents = arena_array(arena, all.count, sizeof(*parents));

	for (size_t i = 0; i < all.count; i++) {
		if (all.items[i] != getpid() && all.items[i] != root)
			parents[i] = parent_of(all.items[i]);
	}
	for (vec_push_in(arena, pids, root); next < pids->count; next++) {
		for (size_t i = 0; i < all.count; i++) {
			if (parents[i] == pids->items[next])
				vec_push_in(arena, pids, all.items[i]);
		}
	}
}
