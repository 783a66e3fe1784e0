/*
 * A tool's first comment tells its argument, if it has one, in a line such as
 *
 *	$1: the interval in seconds (default 1).
 *
 * A default that is a number asks for a number. Any other is a file with code, and the script gets
 * it as the PROVIDER:MODULE of that file's probes: in the target, or else in every process.
 */
#pragma once

#include "session/session.h"

struct tool_argument {
	const char *words[2]; /* for the script: none or one, and NULL */
	bool names_file, names_probes;
	bool needs_target; /* whatever the argument */
};

MUST_USE struct error *tool_argument_take(struct arena *arena, const char *tool, const char *script,
					  char **given, struct tool_argument *argument);

/* Puts in the target's pid, which nobody can know beforehand. */
MUST_USE struct error *tool_argument_aim(struct arena *arena, const struct session *session,
					 struct tool_argument *argument);
