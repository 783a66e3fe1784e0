#include "base/output_path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "base/file.h"

enum {
	MAX_LINKS = 40 /* the kernel's own limit */
};

static struct error *error_of(int code)
{
	struct error *error = error_new("%s", strerror(code));

	error->code = code;
	return error;
}

/* Whether a user or group ID is root's, our own, or the one that sudo left in `variable`. */
static bool is_trusted_id(id_t id, id_t own, const char *variable)
{
	const char *invoker = geteuid() ? NULL : secure_getenv(variable);

	return !id || id == own || (invoker && id == strtoul(invoker, NULL, 10));
}

static bool has_known_owner(const struct stat *status)
{
	return is_trusted_id(status->st_uid, geteuid(), "SUDO_UID");
}

/* In a user namespace the real root has some other ID, which is that of /proc/self's owner. */
static bool has_trusted_owner(const struct stat *status)
{
	struct stat of_root;

	return has_known_owner(status) ||
	       (!lstat("/proc/self", &of_root) && status->st_uid == of_root.st_uid);
}

/* Every user outside the namespace shares that ID, so it says nothing in a public folder. */
static bool is_trusted_entry(const struct output_path *at)
{
	return at->folder_status.st_mode & S_IWOTH ? has_known_owner(&at->status)
						   : has_trusted_owner(&at->status);
}

bool others_can_add(const struct stat *folder)
{
	return !has_trusted_owner(folder) || folder->st_mode & S_IWOTH ||
	       (folder->st_mode & S_IWGRP && !is_trusted_id(folder->st_gid, getegid(), "SUDO_GID"));
}

static bool others_can_rename(const struct stat *folder)
{
	return folder->st_mode & S_ISVTX ? !has_trusted_owner(folder) : others_can_add(folder);
}

static struct error *check_hard_link(const struct output_path *at)
{
	if (at->status.st_nlink > 1 && others_can_add(&at->folder_status))
		return error_new("'%s' is a hard link in a folder that another user can write to",
				 at->name);
	return NULL;
}

static struct error *check_symbolic_link(const struct output_path *at)
{
	if (!is_trusted_entry(at))
		return error_new("'%s' is a symbolic link that belongs to user %u", at->name,
				 at->status.st_uid);
	if (others_can_rename(&at->folder_status))
		return error_new("'%s' is a symbolic link in a folder that another user can change",
				 at->name);
	return check_hard_link(at);
}

struct error *output_path_check(const struct output_path *resolved)
{
	const struct stat *status = &resolved->status, *folder = &resolved->folder_status;

	if (resolved->is_descriptor || !status->st_mode || S_ISDIR(status->st_mode))
		return NULL;
	if (S_ISFIFO(status->st_mode) && !is_trusted_entry(resolved))
		return error_new("'%s' is a FIFO that belongs to user %u", resolved->name,
				 status->st_uid);
	if (S_ISREG(status->st_mode) && folder->st_mode & S_IWOTH && !is_trusted_entry(resolved))
		return error_new("'%s' belongs to user %u, in a folder that anyone can write to",
				 resolved->name, status->st_uid);
	return check_hard_link(resolved);
}

static struct error *enter_folder(struct output_path *at, const char *name, int flags)
{
	int folder = openat(at->folder, name, O_PATH | O_DIRECTORY | O_CLOEXEC | flags);

	if (folder < 0)
		return error_of(errno);
	close_at(&at->folder);
	at->folder = folder;
	return fstat(folder, &at->folder_status) ? error_of(errno) : NULL;
}

static bool is_in_proc(const struct output_path *at)
{
	struct statfs file_system;

	return !fstatfs(at->folder, &file_system) && file_system.f_type == PROC_SUPER_MAGIC;
}

/*
 * A link of /proc leads to an open file, not to a path, so only the kernel can follow it. Any
 * process can make /proc/PID/fd look like root's, but /proc/PID always shows whose it is.
 */
static struct error *follow_in_proc(struct output_path *at, bool is_last)
{
	struct stat parent;

	if (fstatat(at->folder, "..", &parent, 0))
		return error_of(errno);
	if (!has_trusted_owner(&parent))
		return error_new("'%s' is a descriptor of user %u", at->name, parent.st_uid);
	if (!is_last)
		return enter_folder(at, at->name, 0);
	at->is_descriptor = true;
	return fstatat(at->folder, at->name, &at->status, 0) ? error_of(errno) : NULL;
}

static struct error *walk(struct output_path *at, const char *path, enum last_link last_link,
			  unsigned *links);

static struct error *follow(struct output_path *at, int link, bool is_last, unsigned *links)
{
	AUTO_FREE char *target = xcalloc(PATH_MAX + 1, 1);

	TRY(check_symbolic_link(at));
	if (++*links > MAX_LINKS)
		return error_of(ELOOP);
	if (is_in_proc(at))
		return follow_in_proc(at, is_last);
	if (readlinkat(link, "", target, PATH_MAX) < 0)
		return error_of(errno);

	AUTO_FREE char *rest = xasprintf("%s%s", target, is_last ? "" : "/");

	return walk(at, rest, LAST_LINK_FOLLOW, links);
}

/* Enters the folder that at->name names or, if it is the last component, finds its status. */
static struct error *step(struct output_path *at, bool is_last, enum last_link last_link,
			  unsigned *links)
{
	AUTO_CLOSE int entry = openat(at->folder, at->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);

	at->status = (struct stat){ 0 };
	if (entry < 0 || fstat(entry, &at->status))
		return is_last && errno == ENOENT ? NULL : error_of(errno);
	if (S_ISLNK(at->status.st_mode) && (!is_last || last_link == LAST_LINK_FOLLOW))
		return follow(at, entry, is_last, links);
	return is_last ? NULL : enter_folder(at, at->name, O_NOFOLLOW);
}

/* A path that ends in a slash ends inside its folder, at ".". */
static struct error *walk(struct output_path *at, const char *path, enum last_link last_link,
			  unsigned *links)
{
	TRY(enter_folder(at, *path == '/' ? "/" : ".", 0));
	for (bool is_last = false; !is_last;) {
		path += strspn(path, "/");

		size_t length = strcspn(path, "/");

		free(at->name);
		at->name = length ? allocated(strndup(path, length)) : xstrdup(".");
		path += length;
		is_last = !*path;
		TRY(step(at, is_last, last_link, links));
	}
	return NULL;
}

struct error *output_path_resolve(const char *path, enum last_link last_link,
				  struct output_path *resolved)
{
	*resolved = (struct output_path){ .folder = AT_FDCWD };
	TRY(*path ? walk(resolved, path, last_link, &(unsigned){ 0 }) : error_of(ENOENT));
	return S_ISDIR(resolved->status.st_mode) ? error_of(EISDIR) : NULL;
}

void output_path_free(struct output_path *resolved)
{
	if (resolved->folder > 0)
		close(resolved->folder);
	free(resolved->name);
	*resolved = (struct output_path){ 0 };
}

/* Stats the name again, since an attacker could remove a hard link after the open. */
static struct error *check_opened(struct output_path *resolved, int fd)
{
	struct stat opened, *named = &resolved->status;

	if (fstat(fd, &opened) ||
	    fstatat(resolved->folder, resolved->name, named, AT_SYMLINK_NOFOLLOW))
		return error_of(errno);
	if (opened.st_dev != named->st_dev || opened.st_ino != named->st_ino)
		return error_new("'%s' was replaced while it was being opened", resolved->name);
	named->st_nlink = MAX(named->st_nlink, opened.st_nlink);
	return output_path_check(resolved);
}

struct error *output_path_open(struct output_path *resolved, int flags, int *fd)
{
	/* Opening a trusted FIFO may block. One that is swapped in after the check must not. */
	bool may_wait = resolved->is_descriptor || S_ISFIFO(resolved->status.st_mode);

	TRY(output_path_check(resolved));

	AUTO_CLOSE int opened =
		openat(resolved->folder, resolved->name,
		       flags | O_WRONLY | O_CLOEXEC | O_NOCTTY | (may_wait ? 0 : O_NONBLOCK) |
			       (resolved->is_descriptor ? 0 : O_NOFOLLOW),
		       DEFFILEMODE);

	if (opened < 0 || fcntl(opened, F_SETFL, flags))
		return error_of(errno);
	if (!resolved->is_descriptor)
		TRY(check_opened(resolved, opened));
	*fd = opened;
	opened = -1;
	return NULL;
}
