/*
 * Finds where an output goes without following anything that another user could have planted.
 * The path is resolved one component at a time, by descriptor, so it cannot change once checked.
 *
 * Trusted are root, Dowse's own user, and the user who ran sudo. A symbolic link is followed only
 * if one of them owns it, and no one else could have renamed it into its place.
 */
#pragma once

#include <sys/stat.h>

#include "base/error.h"

struct output_path {
	int folder; /* O_PATH */
	char *name; /* one component */
	struct stat folder_status;
	struct stat status; /* of what has that name; its st_mode is 0 if nothing does */
	bool is_descriptor; /* the name is a link of /proc to an open file, as /dev/stdout's is */
};

/* What to do if the path's last component is a symbolic link. */
enum last_link {
	LAST_LINK_FOLLOW,
	LAST_LINK_KEEP,
};

/* Errors name the cause but not the path. Call output_path_free() after a failure too. */
MUST_USE struct error *output_path_resolve(const char *path, enum last_link last_link,
					   struct output_path *resolved);
void output_path_free(struct output_path *resolved);

/* Fails if what has the name could be another user's FIFO, hard link or file in a public folder. */
MUST_USE struct error *output_path_check(const struct output_path *resolved);

/* Opens or creates the file for writing, and checks what was opened. */
MUST_USE struct error *output_path_open(struct output_path *resolved, int flags, int *fd);

/* Whether an untrusted user could put a file into a folder. */
bool others_can_add(const struct stat *folder);
