/*
 * A few instructions of a function, for a glob that probes thousands of functions. A whole CFG
 * takes a hundred times the size of its code, so each is freed once those instructions have been
 * copied.
 *
 * An excerpt is a code_function whose nodes have no edges. It always has the function's first
 * instruction and its entry, and each node says all else that it said in the whole CFG.
 */
#pragma once

#include "flow/code_module.h"

struct node_filter {
	const char *name; /* filters of one name must keep the same nodes */
	bool (*keeps)(const void *context, const struct cfg_node *node); /* NULL keeps no more */
	const void *context;
};

/* `symbol` starts a function in a file. The module owns the excerpt. */
MUST_USE struct error *code_module_excerpt(struct code_module *module, const struct symbol *symbol,
					   const struct node_filter *filter,
					   const struct code_function **excerpt);
