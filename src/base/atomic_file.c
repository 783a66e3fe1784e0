#include "base/atomic_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>

#include "base/file.h"

static struct error *cannot_write(const struct atomic_file *file, int code)
{
	return error_system(code, "cannot write %s", file->path);
}

static bool is_stream(const struct output_path *target)
{
	mode_t mode = target->status.st_mode;

	return target->is_descriptor || (mode && !S_ISREG(mode) && !S_ISLNK(mode));
}

/* A link such as /dev/stdout is followed even where others are kept. */
static struct error *find_target(struct atomic_file *file, enum last_link last_link)
{
	struct error *error = output_path_resolve(file->path, LAST_LINK_FOLLOW, &file->target);

	if (last_link == LAST_LINK_FOLLOW || (!error && is_stream(&file->target)))
		return error;
	error_free(error);
	output_path_free(&file->target);
	return output_path_resolve(file->path, LAST_LINK_KEEP, &file->target);
}

static bool has_trusted_file(const struct output_path *target)
{
	struct error *suspicion = output_path_check(target);
	bool is_trusted = !suspicion && S_ISREG(target->status.st_mode);

	error_free(suspicion);
	return is_trusted;
}

/* chmod while we own the file. Set-ID bits are set only after a successful chown. */
static struct error *set_owner_and_mode(struct atomic_file *file, const struct stat *model,
					mode_t kept)
{
	mode_t mode = model->st_mode & kept;
	int code = fchmod(file->fd, mode & ACCESSPERMS) ? errno : 0;

	if (!fchown(file->fd, model->st_uid, model->st_gid) && mode & ~ACCESSPERMS)
		code = fchmod(file->fd, mode) ? errno : 0;

	/* Some file systems, such as FAT, have no modes to set. */
	return code && code != EPERM ? cannot_write(file, code) : NULL;
}

static struct error *create_beside_target(struct atomic_file *file)
{
	bool inherits = has_trusted_file(&file->target);
	uint64_t number;

	if (getrandom(&number, sizeof(number), 0) < 0)
		return cannot_write(file, errno);

	AUTO_FREE char *name = xasprintf(".dowse-%016" PRIx64, number);

	file->fd = openat(file->target.folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
			  inherits ? S_IRUSR | S_IWUSR : DEFFILEMODE);
	if (file->fd < 0)
		return cannot_write(file, errno);
	file->name = TAKE(name);
	return inherits ? set_owner_and_mode(file, &file->target.status, ACCESSPERMS) : NULL;
}

struct error *atomic_file_begin(struct atomic_file *file, const char *path,
				enum last_link last_link)
{
	*file = (struct atomic_file){ .fd = -1, .path = path };
	TRY(error_wrap(find_target(file, last_link), "cannot write %s", path));
	if (!is_stream(&file->target))
		return create_beside_target(file);
	return error_wrap(output_path_open(&file->target, file->target.is_descriptor ? O_TRUNC : 0,
					   &file->fd),
			  "cannot write %s", path);
}

struct error *atomic_file_check(const char *path)
{
	CLEANUP(atomic_file_discard) struct atomic_file file = { .fd = -1, .path = path };

	TRY(error_wrap(find_target(&file, LAST_LINK_FOLLOW), "cannot write %s", path));
	return is_stream(&file.target)
		       ? error_wrap(output_path_check(&file.target), "cannot write %s", path)
		       : create_beside_target(&file);
}

struct error *atomic_file_copy_permissions(struct atomic_file *file, int original)
{
	const struct stat *replaced = &file->target.status;
	struct stat model;

	if (fstat(original, &model))
		return cannot_write(file, errno);

	/* Else a symlink swapped in for the read could obtain a set-user-ID copy. */
	if (model.st_dev != replaced->st_dev || model.st_ino != replaced->st_ino)
		return error_new("cannot write %s: it is no longer the file that was read",
				 file->path);
	return set_owner_and_mode(file, &model, ALLPERMS);
}

struct error *atomic_file_commit(struct atomic_file *file, const void *bytes, size_t size)
{
	const struct output_path *target = &file->target;
	int code = file_write_all(file->fd, bytes, size);

	/* NFS reports a full disk only when the file is closed. */
	if (close(file->fd) && !code)
		code = errno;
	file->fd = -1;
	if (!code && file->name &&
	    renameat(target->folder, file->name, target->folder, target->name))
		code = errno;
	if (code)
		return cannot_write(file, code);
	free(TAKE(file->name));
	return NULL;
}

void atomic_file_discard(struct atomic_file *file)
{
	if (file->path)
		close_at(&file->fd);
	if (file->name)
		unlinkat(file->target.folder, file->name, 0);
	free(file->name);
	output_path_free(&file->target);
}
