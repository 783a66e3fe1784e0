/*
 * Reports the first fault in a script. As with a byte reader, failure sticks: the parser and the
 * checker go on with a harmless stand-in, and their callers look once at the end.
 */
#pragma once

#include "base/suggest.h"
#include "base/vec.h"
#include "options/options.h"

/* What a script may not exceed. docs/language.md states each. */
enum {
	MAX_SOURCE_BYTES = 4 << 20,
	MAX_NESTING = 1000,           /* of expressions, statements and types, as written */
	MAX_EXPANDED_NESTING = 2000,  /* once inlines and translators are expanded */
	MAX_EXPANDED_NODES = 1000000, /* in the whole program */
	MAX_TYPE_BYTES = 1 << 30,
	MAX_ARRAY_KEYS = 10,
	MAX_AGGREGATION_KEYS = 32,
};

struct source_loc {
	const char *file;
	const char *at; /* in a text that has a newline before its start */
	uint32_t line, column;
};

struct diagnostics {
	const struct options *options;
	struct error *error;      /* NULL while all is well */
	const char *tag;          /* DTrace's name for that fault, such as "D_SYNTAX" */
	VEC(const char *) warned; /* places in the text, which may be checked many times */
};

PRINTF_LIKE(4, 5)
void diagnose(struct diagnostics *diagnostics, struct source_loc loc, const char *tag,
	      const char *format, ...);
PRINTF_LIKE(4, 0)
void diagnose_v(struct diagnostics *diagnostics, struct source_loc loc, const char *tag,
		const char *format, va_list args);

/* Reports another module's error, which it frees. Returns whether there was one. */
bool diagnose_error(struct diagnostics *diagnostics, struct source_loc loc, const char *tag,
		    struct error *error);

/* Gives notice at once, unless the place has had a warning. */
PRINTF_LIKE(4, 5)
void diagnose_warning(struct diagnostics *diagnostics, struct arena *arena, struct source_loc loc,
		      const char *format, ...);

/* Adds a line to the fault that has been reported. */
PRINTF_LIKE(3, 4)
void diagnose_context(struct diagnostics *diagnostics, struct source_loc loc, const char *format,
		      ...);

/* Hands over the fault, if any, and forgets it. */
MUST_USE struct error *diagnostics_take(struct diagnostics *diagnostics);

/* "; did you mean NAME?", or "" if nothing was near. */
const char *did_you_mean(struct arena *arena, const struct suggestion *suggestion);

/* How many bytes the well-formed UTF-8 character at `text` has, or 0. */
size_t utf8_decode(const char *text, uint32_t *character);
