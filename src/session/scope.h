/*
 * The scope of a run: --cgroup, --unit or --container say whose events count, and -d for how long.
 *
 * A command puts SCOPE_LETTERS and SCOPE_WORDS among its flags, and SCOPE_HELP in its help:
 *
 *	if (scope_has_flag(flag))
 *		TRY(scope_take_flag(&session, flag, optarg));
 *
 * session_open() then finds the cgroup, which is options.scope from there on. If the command had a
 * long flag that starts with "c" or "u", it must list the abbreviations that these make ambiguous:
 * for --cgroup alone, that is { "c", required_argument, NULL, FLAG_CGROUP }.
 *
 * The compiler holds back each clause whose probe fires for someone else: see compile/scope.c. A
 * command whose clauses must see everything calls session_add_family() instead, and tests `wanted`,
 * or task_inscope[] for another thread. The engine ends the run after options.duration.
 */
#pragma once

#include <getopt.h>

#include "session/session.h"

enum {
	FLAG_CGROUP = 0x200,
	FLAG_UNIT,
	FLAG_CONTAINER,
};

#define SCOPE_LETTERS "d:"
#define SCOPE_WORDS                                                  \
	{ "cgroup", required_argument, NULL, FLAG_CGROUP },          \
		{ "unit", required_argument, NULL, FLAG_UNIT },      \
	{                                                            \
		"container", required_argument, NULL, FLAG_CONTAINER \
	}

#define SCOPE_HELP                                                          \
	"  --cgroup PATH    only this cgroup and those below it\n"          \
	"  --unit NAME      only this unit of systemd\n"                    \
	"  --container ID   only the container whose ID starts with this\n" \
	"  -d SECONDS       stop after this long\n"

bool scope_has_flag(int flag);
MUST_USE struct error *scope_take_flag(struct session *session, int flag, const char *value);

/* Whether -c, -p or one of the three flags has been given. */
bool scope_names_processes(const struct session *session);

/* Sets options.scope. session_open() calls it. */
MUST_USE struct error *scope_find(struct session *session);

/* Keeps the way into each container's files, for its processes that exit before they are read. */
void scope_hold_roots(const struct session *session);

/* Says which probes may miss what is in the scope. A tool's author has weighed most of that. */
void scope_warn_of_probes(const struct session *session, bool are_users_choice);
