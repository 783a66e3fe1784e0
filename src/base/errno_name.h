/* Error numbers by name, with those that never leave the kernel. */
#pragma once

/* "EINVAL", or NULL. */
const char *errno_name(int code);

/* Ignores case. 0 if there is no such name. */
int errno_named(const char *name);
