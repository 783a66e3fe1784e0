/* A traced program's own types: in its functions' arguments, and by name. */
#pragma once

#include "probe/probe.h"

struct code_function;

enum {
	NO_WORD = UINT8_MAX
};

/* The arguments of a probe at a function's entry or return, and which argN holds each. */
struct typed_arguments {
	size_t count;
	const struct type *types[MAX_PROBE_ARGUMENTS];
	const char *names[MAX_PROBE_ARGUMENTS]; /* or NULL */
	uint8_t words[MAX_PROBE_ARGUMENTS];     /* or NO_WORD */
};

MUST_USE struct error *user_arguments(struct catalog *catalog, struct user_object *object,
				      const struct code_function *function, bool at_return,
				      struct typed_arguments *arguments);

/*
 * Finds "struct point" or "point_t". *type is NULL if it is absent, or there is no DWARF.
 *
 * With no `module`, or with "pid", it looks in the probe's own file and then in the target's
 * program. Any other is a module as the pid provider names it. `probe` may be NULL.
 */
MUST_USE struct error *user_type_find(struct catalog *catalog, const struct probe *probe,
				      const char *module, const char *name,
				      const struct type **type);
