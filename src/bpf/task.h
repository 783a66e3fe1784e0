/* Reading the kernel's own structures. */
#pragma once

#include "bpf/runtime.h"

enum {
	UPID_SIZE = 16 /* of each of a struct pid's `numbers` */
};

/* An unreadable word comes back as 0, which ends a walk. */
INLINE uint64_t word_at(uint64_t address)
{
	uint64_t word;

	probe_read_kernel(&word, sizeof(word), address);
	return word;
}

INLINE uint32_t int_at(uint64_t address)
{
	uint32_t number;

	probe_read_kernel(&number, sizeof(number), address);
	return number;
}

/* The ID of a struct pid, or of a task's process, in Dowse's pid namespace; 0 if outside it. */
ROUTINE uint64_t pid_number(uint64_t pid);
ROUTINE uint64_t process_number(uint64_t task);
