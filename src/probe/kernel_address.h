/* The address of one kernel function, from the kernel itself: to read all symbols takes 50 ms. */
#pragma once

#include "probe/probe.h"

/* *address is 0 if there is no such symbol. The name should be unique in the kernel. */
MUST_USE struct error *kernel_function_address(struct catalog *catalog, const char *name,
					       uint64_t *address);
