/*
 * A string is the place of its first byte, or 0 for NULL. Subroutines take first a buffer of
 * STRING_WORK_SIZE, and get no NULL unless they say otherwise.
 */
#pragma once

#include "bpf/runtime.h"

INLINE uint64_t string_size(void)
{
	return LINKED(string_size);
}

/* Returns the length. */
INLINE uint64_t copy_string(uint64_t to, uint64_t from)
{
	return probe_read_kernel_str(at(to), string_size(), (uint64_t)at(from)) - 1;
}

/* Ends a result after `length` bytes, or at strsize if that comes first. */
INLINE uint64_t end_string(uint64_t string, uint64_t length)
{
	*byte_at(string + at_most(length, string_size() - 1)) = '\0';
	return string;
}
