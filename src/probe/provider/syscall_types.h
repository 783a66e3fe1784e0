/* The parameters of system calls. BTF has only their wrappers, which take the registers. */
#pragma once

#include "arch/arch.h"
#include "probe/probe.h"

/* The kernel's own name for a call, such as newstat for stat. */
const char *syscall_internal_name(const char *name);

/* `name` is the kernel's own for the call. False if tracefs cannot be read or does not have it. */
bool syscall_parameter_types(struct catalog *catalog, const char *name, type_list *types,
			     const char *names[SYSCALL_ARGUMENTS]);
