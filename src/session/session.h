/*
 * The steps from options to a finished run, which every command that traces goes through:
 *
 *	CLEANUP(session_close) struct session session = session_new();
 *
 *	... set session.options, session.command or session.pid, and session.arguments ...
 *	TRY(session_open(&session));
 *	TRY(script_add_text(session.script, ...));
 *	TRY(session_run(&session, sink, status));	or session_print(), for dtrace's text
 *
 * A step first takes the ones before it that have not been taken. An open session must not move.
 */
#pragma once

#include <signal.h>

#include "engine/tracer.h"
#include "lang/script.h"
#include "output/names.h"
#include "output/writer.h"
#include "process/target.h"

struct session {
	/* The caller's to set before session_open(). */
	struct options options;
	const char *command;          /* -c */
	pid_t pid;                    /* -p */
	const char *const *arguments; /* $1, $2, ...: ends with NULL, or is NULL */
	int scope_flag;               /* these two by scope_take_flag() */
	const char *scope_name;

	struct target *target;   /* from session_open(), if there is one */
	struct catalog *catalog; /* from session_open() */
	struct script *script;   /* from session_open() */
	struct program *program; /* from session_check() */
	struct tracer *tracer;   /* from session_compile() */
	struct names names;      /* from session_attach() */
	bool attached;

	/* From session_attach() on, the ending_signals() are blocked and come on this. Else 0. */
	int signals;
	sigset_t old_mask;
};

struct session session_new(void);

/* Undoes all tracing, and ends a command that still runs. */
void session_close(struct session *session);

/* Takes -c (`flag` is 'c') or -p from a command line. */
MUST_USE struct error *session_choose_target(struct session *session, int flag, const char *value);

/* Takes a further -c or -p into an open session. The run lasts until every target has ended. */
MUST_USE struct error *session_add_target(struct session *session, int flag, const char *value);

/* Takes the NAME or NAME=VALUE of -x. */
MUST_USE struct error *session_set_option(struct session *session, const char *setting);

/* Starts or grabs the target. Afterwards sources can be added to the script. */
MUST_USE struct error *session_open(struct session *session);

/* Adds one of the .d files in command/, such as "crash/user.d", to the script. */
MUST_USE struct error *session_add_script(struct session *session, const char *name);

/*
 * Defines `wanted`, which holds in the target and all its descendants: see family.d. With a scope
 * it holds there, and the scope then holds back no clause.
 */
MUST_USE struct error *session_add_family(struct session *session);

MUST_USE struct error *session_check(struct session *session);
MUST_USE struct error *session_compile(struct session *session);
MUST_USE struct error *session_attach(struct session *session);
MUST_USE struct error *session_run(struct session *session, struct sink *sink, int *status);

/* Runs with dtrace's text or JSON as the output, and prints the aggregations at the end. */
MUST_USE struct error *session_print(struct session *session, struct writer *writer, int *status);
