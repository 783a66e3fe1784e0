/*
 * Parses the script of a system() action, in which a NUL byte marks the slot of each string. It
 * finds how each slot is quoted, and which simple commands there are. It rejects nothing: syntax
 * that it does not know, or that shells disagree on, only makes the script opaque.
 */
#pragma once

#include "base/text.h"
#include "base/vec.h"

enum slot_place {
	SLOT_IN_WORD,
	SLOT_IN_FILE_NAME, /* of a redirection, which no program sees */
	SLOT_IN_COMMENT,
	SLOT_AFTER_ESCAPE, /* after \ or $ */
	SLOT_AFTER_HERE_DOCUMENT,
	SLOT_TOO_DEEP,
};

struct shell_slot {
	const char *value;
	bool is_constant; /* the D script spells the value out */

	/* Set by shell_parse(). */
	const char *at;
	enum slot_place place;
	bool in_single_quotes;
};

typedef VEC(struct shell_slot) shell_slot_list;

struct shell_span {
	const char *start, *end;
};

struct shell_word {
	struct shell_span span;
	const char *text;     /* without quotes, with the slots' values, up to any expansion */
	const char *own_text; /* the same without the slots' values */
	bool has_slot;        /* of its own, outside any command substitution */
	bool has_expansion;   /* a variable, a command substitution or a glob */
	bool may_split;       /* an expansion stands outside double quotes */
};

typedef VEC(struct shell_word) shell_word_list;

/* A simple command. One inside a command substitution lies inside the span of another. */
struct shell_command {
	struct shell_span span;
	const char *pipeline;        /* the start of all that can write to its standard input */
	shell_word_list words;       /* after any assignments */
	shell_word_list input_files; /* after < */
};

/* Whatever runs in `writers` may write to the file. */
struct shell_output {
	struct shell_span writers;
	struct shell_word file;
};

struct shell_script {
	shell_slot_list slots; /* the caller's to fill, one for each NUL */
	VEC(struct shell_command) commands;
	VEC(struct shell_output) outputs;
	VEC(struct shell_span) loop_lists; /* what `for` assigns to its variable */
	VEC(const char *) functions;
	bool has_evaluation; /* arithmetic, or ${...} with an operator: shells parse values there */
	bool has_hidden_variable; /* such as $_, which holds an argument of the last command */
	bool is_opaque;
};

void shell_parse(struct arena *arena, struct text *text, struct shell_script *script);
