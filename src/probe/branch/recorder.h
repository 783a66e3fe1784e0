/*
 * Where branches() gets its history: from the processor's records, or from probes on the branches
 * of some functions. Either is a set of hooks: programs of bpf/, each with its sites.
 */
#pragma once

#include "abi/branch.h"
#include "probe/probe.h"

struct hook {
	const char *program;
	site_list sites; /* all with one mechanism; each one's cookie is its index */

	/* For the software recorder: what each site's instruction does. */
	VEC(struct branch_site) table;
};

typedef VEC(struct hook) hook_list;

struct branch_recorder {
	enum branch_source source; /* BRANCHES_FROM_EITHER until it has been chosen */
	bool in_kernel;
	const char *no_hardware; /* why there are no hardware records, if they were sought */
	struct lbr_addresses lbr;

	/* Of the software recorder. */
	bool is_optional; /* nobody asked for it, so it leaves out a program that is not small */
	const char *omission; /* why a program was last left out, and how to ask; or NULL */
	bool is_deferred;     /* its probes wait for a later call of recorder_hooks() */
	size_t functions, places, skipped;
	int hold_signal;     /* as in struct watched_process */
	struct map recorded; /* the functions */
};

NEVER_NULL struct branch_recorder *recorder_of(struct catalog *catalog);

/* Chooses the source at the first call. A later one appends the hooks for new libraries. */
MUST_USE struct error *recorder_hooks(struct catalog *catalog, hook_list *hooks);

/* The rest is for the recorder's own files. */

void recorder_hook_tracepoint(struct catalog *catalog, const char *tracepoint, const char *program,
			      hook_list *hooks);

MUST_USE struct error *software_hooks(struct catalog *catalog, hook_list *hooks);

/* Fails, in a few words that say why, unless the processor's records can be had now. */
MUST_USE struct error *hardware_check(struct catalog *catalog);
MUST_USE struct error *hardware_hooks(struct catalog *catalog, hook_list *hooks);
