#include "base/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>

#include "base/file.h"

static struct error *cannot_write(const struct draft *draft, int code)
{
	return error_system(code, "cannot write %s", draft->path);
}

static bool is_stream(const struct output_path *target)
{
	mode_t mode = target->status.st_mode;

	return target->is_descriptor || (mode && !S_ISREG(mode) && !S_ISLNK(mode));
}

/* A link such as /dev/stdout is followed even where others are kept. */
static struct error *find_target(struct draft *draft, enum last_link last_link)
{
	struct error *error = output_path_resolve(draft->path, LAST_LINK_FOLLOW, &draft->target);

	if (last_link == LAST_LINK_FOLLOW || (!error && is_stream(&draft->target)))
		return error;
	error_free(error);
	output_path_free(&draft->target);
	return output_path_resolve(draft->path, LAST_LINK_KEEP, &draft->target);
}

static bool has_trusted_file(const struct output_path *target)
{
	struct error *suspicion = output_path_check(target);
	bool is_trusted = !suspicion && S_ISREG(target->status.st_mode);

	error_free(suspicion);
	return is_trusted;
}

/* The mode is set while the file is ours. One that changes hands must not stay set-user-ID. */
static struct error *set_owner_and_mode(struct draft *draft, const struct stat *model, mode_t kept)
{
	mode_t mode = model->st_mode & kept;
	int code = fchmod(draft->fd, mode & ACCESSPERMS) ? errno : 0;

	if (!fchown(draft->fd, model->st_uid, model->st_gid) && mode & ~ACCESSPERMS)
		code = fchmod(draft->fd, mode) ? errno : 0;

	/* Some file systems, such as FAT, have no modes to set. */
	return code && code != EPERM ? cannot_write(draft, code) : NULL;
}

static struct error *create_beside_target(struct draft *draft)
{
	bool inherits = has_trusted_file(&draft->target);
	uint64_t number;

	if (getrandom(&number, sizeof(number), 0) < 0)
		return cannot_write(draft, errno);

	AUTO_FREE char *name = xasprintf(".dowse-%016" PRIx64, number);

	draft->fd = openat(draft->target.folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
			   inherits ? S_IRUSR | S_IWUSR : DEFFILEMODE);
	if (draft->fd < 0)
		return cannot_write(draft, errno);
	draft->name = TAKE(name);
	return inherits ? set_owner_and_mode(draft, &draft->target.status, ACCESSPERMS) : NULL;
}

struct error *draft_begin(struct draft *draft, const char *path, enum last_link last_link)
{
	*draft = (struct draft){ .fd = -1, .path = path };
	TRY(error_wrap(find_target(draft, last_link), "cannot write %s", path));
	if (!is_stream(&draft->target))
		return create_beside_target(draft);
	return error_wrap(output_path_open(&draft->target,
					   draft->target.is_descriptor ? O_TRUNC : 0, &draft->fd),
			  "cannot write %s", path);
}

struct error *draft_check(const char *path)
{
	CLEANUP(draft_discard) struct draft draft = { .fd = -1, .path = path };

	TRY(error_wrap(find_target(&draft, LAST_LINK_FOLLOW), "cannot write %s", path));
	return is_stream(&draft.target)
		       ? error_wrap(output_path_check(&draft.target), "cannot write %s", path)
		       : create_beside_target(&draft);
}

struct error *draft_imitate(struct draft *draft, int original)
{
	const struct stat *replaced = &draft->target.status;
	struct stat model;

	if (fstat(original, &model))
		return cannot_write(draft, errno);

	/* Else a link that was there only for the reading could earn a set-user-ID copy of a
	 * program. */
	if (model.st_dev != replaced->st_dev || model.st_ino != replaced->st_ino)
		return error_new("cannot write %s: it is no longer the file that was read",
				 draft->path);
	return set_owner_and_mode(draft, &model, ALLPERMS);
}

struct error *draft_commit(struct draft *draft, const void *bytes, size_t size)
{
	const struct output_path *target = &draft->target;
	int code = file_write_all(draft->fd, bytes, size);

	/* NFS reports a full disk only when the file is closed. */
	if (close(draft->fd) && !code)
		code = errno;
	draft->fd = -1;
	if (!code && draft->name &&
	    renameat(target->folder, draft->name, target->folder, target->name))
		code = errno;
	if (code)
		return cannot_write(draft, code);
	free(TAKE(draft->name));
	return NULL;
}

void draft_discard(struct draft *draft)
{
	if (draft->path)
		close_at(&draft->fd);
	if (draft->name)
		unlinkat(draft->target.folder, draft->name, 0);
	free(draft->name);
	output_path_free(&draft->target);
}
