/*
 * The front end: D text goes in, and a checked tree comes out.
 *
 * Each source is parsed as it is added, and its `#pragma D option` lines take effect then. Nothing
 * is checked until script_check(), so the caller may still change the options in between.
 * A faulty script gives an error of several lines: the place and the cause, then the line and a
 * caret.
 */
#pragma once

#include "lang/tree.h"

struct script;

/* The field that a probe description ends with if it has fewer than four: -n, -f, -m, -P, -i. */
enum description_field {
	DESCRIBES_NAME,
	DESCRIBES_FUNCTION,
	DESCRIBES_MODULE,
	DESCRIBES_PROVIDER,
	DESCRIBES_ID,
};

/* The script keeps these pointers. */
struct script_settings {
	struct catalog *catalog; /* its `target` is $target */
	struct options *options; /* the catalog's; pragmas change them */

	const char *name;             /* $0 of a source that is not a file */
	const char *const *arguments; /* $1, $2, ... and then NULL; may itself be NULL */
};

struct script *script_create(const struct script_settings *settings);
void script_destroy(struct script *script);
DEFINE_CLEANUP(struct script *, script_destroy)

/* `label` stands for the file's name in messages: "-n", say. */
MUST_USE struct error *script_add_text(struct script *script, const char *label, const char *text,
				       enum description_field field);

/* "-" is standard input. */
MUST_USE struct error *script_add_file(struct script *script, const char *path);

/* Checks all sources, in the order that they were added. The script owns the program. */
MUST_USE struct error *script_check(struct script *script, struct program **program);

/* How many probes a source's clauses matched, as dtrace counts them. Sources count from 0. */
size_t script_matched(const struct script *script, size_t source);

/* A source's first probe description as it was written, or NULL if it has no clause. */
const char *script_first_description(const struct script *script, size_t source);

/* The first description of the first clause that has never had a probe, or NULL. */
const char *script_unmatched_description(const struct script *script);

/* Keeps room for sources that are added while it runs. Those can have no variables of their own. */
void script_expect_clauses(struct script *script);

/*
 * Matches every description again, after a library or module was loaded, and checks the sources
 * that were added since. `added`, which the script owns, gets clauses for the new probes alone, and
 * all the program's variables and aggregations.
 */
MUST_USE struct error *script_check_new_probes(struct script *script, struct program **added);
