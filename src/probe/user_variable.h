/* A traced program's global and static variables, by name. */
#pragma once

#include "probe/probe.h"

struct user_variable {
	const struct type *type; /* NULL if there is no such variable */
	bool is_constant;        /* the compiler has left only its value */
	uint64_t value;          /* that, or its distance from the first page of its file's code */

	/* The file, as the kernel knows it. With device 0, `inode` is the address of its struct. */
	uint64_t device, inode;
	uint64_t code_page; /* the index of that page in the file */
};

/*
 * The module "pid" means the file that all of the probes are in, and then the target's program. Any
 * other is one of the target's, as the pid provider names it. Of several static variables, it takes
 * the one that all of the probes have in scope. *has_module says whether there was a file to
 * search.
 */
MUST_USE struct error *user_variable_find(struct catalog *catalog, const probe_list *probes,
					  const char *module, const char *name,
					  struct user_variable *variable, bool *has_module);
