/*
 * The one way to replace a file. Its new contents are written under a random name in the same
 * folder, and then renamed over it, so a reader sees all of the old or all of the new. A device,
 * FIFO or descriptor cannot be replaced, and is written to instead.
 */
#pragma once

#include "base/output_path.h"

/* A zeroed atomic_file is safe to discard. */
struct atomic_file {
	int fd; /* write here */
	const char *path;
	struct output_path target;
	char *name; /* in the target's folder; NULL if `fd` is the target itself */
};

/*
 * The new file takes the owner and permissions of the file that it replaces, unless another user
 * could have planted that. With LAST_LINK_KEEP, a link to a file is itself what is replaced.
 */
MUST_USE struct error *atomic_file_begin(struct atomic_file *file, const char *path,
					 enum last_link last_link);

/*
 * For an edited copy of an open file, which must still be the one at the path: gives the new file
 * its owner and whole mode. Call after the last write, which could clear the set-user-ID bit.
 */
MUST_USE struct error *atomic_file_copy_permissions(struct atomic_file *file, int original);

/* Appends the last bytes, and puts the new file in the target's place. */
MUST_USE struct error *atomic_file_commit(struct atomic_file *file, const void *bytes, size_t size);

/* Whether atomic_file_begin() would work, to be known before a long run. It opens no FIFO. */
MUST_USE struct error *atomic_file_check(const char *path);

/* Call after a commit or a failure too. */
void atomic_file_discard(struct atomic_file *file);
