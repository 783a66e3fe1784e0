/* The auxiliary vector: what the kernel told a program as it started it. */
#pragma once

#include "process/process.h"

/* The addresses are 0 if it cannot be read. */
struct auxv {
	uint64_t entry, loader;
	uint64_t path; /* the string that execve() was given */
	uint8_t word_size;
};

struct auxv auxv_read(const struct process *process);
