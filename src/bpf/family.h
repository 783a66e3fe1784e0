/* Whether a process is followed. */
#pragma once

#include "abi/family.h"
#include "bpf/task.h"

ROUTINE uint64_t current_process_number(void);

INLINE struct family_map *family(void)
{
	return (struct family_map *)MAP_DATA(family);
}

ROUTINE uint64_t family_has_current(void);
