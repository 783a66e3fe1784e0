/* Between the two halves of the fbt provider: which functions match, and how they are probed. */
#pragma once

#include "flow/code_module.h"
#include "probe/probe.h"

/* A probe's detail. Static functions of a module that share a name also share their probes. */
struct fbt_function {
	VEC(uint64_t) addresses;
	unsigned generation;
	const struct code_function *awaited; /* instead, if its module is yet to be loaded */
};

MUST_USE struct error *fbt_match(struct catalog *catalog, const struct provider *provider,
				 const struct probe_name *pattern, probe_list *matches);

/* Whether a probe in the function can recurse or hang, so that no glob matches it. */
bool fbt_is_unsafe(const char *function);
