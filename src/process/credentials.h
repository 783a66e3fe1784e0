/* What decides which files a process may read. */
#pragma once

#include <stdbool.h>

#include "abi/process_snapshot.h"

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
