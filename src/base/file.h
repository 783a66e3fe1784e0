/* Whole files and file descriptors. */
#pragma once

#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"

/* Appends a file or pipe to `contents`. Fails with EFBIG as soon as it passes `limit` bytes. */
MUST_USE struct error *file_read(const char *path, size_t limit, struct text *contents);

/* Writes a whole file atomically: see atomic_file.h. */
MUST_USE struct error *file_replace(const char *path, const void *bytes, size_t size);

/* Returns 0 or an errno. */
MUST_USE int file_write_all(int fd, const void *bytes, size_t size);

/* Closes descriptors in parallel, for those whose close() waits for an RCU grace period. */
void close_together(const int *fds, size_t count);

static inline void close_at(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

#define AUTO_CLOSE CLEANUP(close_at)

DEFINE_CLEANUP(FILE *, fclose)
