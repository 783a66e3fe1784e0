/* The names of errno values, including kernel-internal ones such as ERESTARTSYS. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	MAX_ERRNO = 4095
};

/* Whether it is an errno, negated as the kernel returns one. */
static inline bool is_error_value(int64_t value)
{
	return value < 0 && value >= -MAX_ERRNO;
}

/* "EINVAL", or NULL. */
const char *errno_name(int code);

/* Ignores case. 0 if there is no such name. */
int errno_named(const char *name);
