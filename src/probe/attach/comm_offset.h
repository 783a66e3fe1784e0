/* Where a task's name lies, found without the 10 ms that it takes to read the kernel's BTF. */
#pragma once

#include "probe/probe.h"

enum {
	TASK_COMM_LEN = 16
};

/* The offset of `comm` in struct task_struct, or 0 if the kernel will not tell. */
uint32_t comm_offset(struct catalog *catalog);
