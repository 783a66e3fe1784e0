/* What decides which files a process may read. BPF code includes this too. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	CREDENTIALS_GROUPS = 64, /* a process with more gets the rights of these */
};

/* IDs are those of Dowse's user namespace. */
struct credentials {
	uint32_t real_uid, real_gid;
	uint32_t fs_uid, fs_gid;
	uint32_t capabilities;   /* the first 32 of the effective set */
	uint32_t user_namespace; /* its inode number */
	uint32_t group_count;
	uint32_t groups[CREDENTIALS_GROUPS];
};

/* The user who controls the process: for a set-user-ID program, the one who started it. */
static inline uint32_t credentials_user(const struct credentials *credentials)
{
	return credentials->real_uid ?: credentials->fs_uid;
}

/* Whether that user may read whatever Dowse may. */
bool credentials_cover_ours(const struct credentials *credentials);

/* open_stored_file(), with the rights of that user. */
int credentials_open(const struct credentials *credentials, int directory, const char *path,
		     uint64_t flags, uint64_t resolve);
