/* The names of errno values, including kernel-internal ones such as ERESTARTSYS. */
#pragma once

enum {
	MAX_ERRNO = 4095
};

/* "EINVAL", or NULL. */
const char *errno_name(int code);

/* Ignores case. 0 if there is no such name. */
int errno_named(const char *name);
