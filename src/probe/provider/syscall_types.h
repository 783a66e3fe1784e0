/* The parameters of system calls. BTF has only their wrappers, which take the registers. */
#pragma once

#include "arch/arch.h"
#include "probe/probe.h"

/* `name` is the kernel's own for the call. False if tracefs cannot be read or does not have it. */
bool syscall_parameter_types(struct catalog *catalog, const char *name, type_list *types,
			     const char *names[SYSCALL_ARGUMENTS]);
