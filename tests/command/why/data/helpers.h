#pragma once

#include <stdbool.h>

static inline bool is_power_of_two(unsigned long number)
{
	return number && !(number & (number - 1));
}

static inline void *error_pointer(long error)
{
	return (void *)error;
}
