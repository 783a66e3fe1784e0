/* Opening a path that may lead anywhere. */
#pragma once

#include <stdint.h>

/*
 * Opens a regular file for reading, without touching a device or waiting for a FIFO or a lease.
 * Returns -1 and sets errno on failure: ENOEXEC if it is another kind of file.
 */
int open_regular_file(const char *path);

/*
 * The same for an untrusted path, with the `flags` and `resolve` of openat2(). It also refuses
 * /proc's magic links, and files of pseudo file systems.
 */
int open_stored_file(int directory, const char *path, uint64_t flags, uint64_t resolve);
