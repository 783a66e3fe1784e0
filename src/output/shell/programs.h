/* The programs that are known to run nothing that they are given, and on what conditions. */
#pragma once

#include "output/shell/syntax.h"

enum program_kind {
	PROGRAM_UNKNOWN,
	PROGRAM_TEXT,     /* takes its arguments and its input as data */
	PROGRAM_STORES,   /* the same, but may keep them in the shell, as `read` does */
	PROGRAM_SCRIPT,   /* the user's own script, or an interpreter that runs one */
	PROGRAM_EVALUATES /* can make the shell parse the value of any variable, as `eval` does */
};

/* The index of the word that names the program, past any such as `sudo`. 0 if there is none. */
size_t shell_program_index(const struct shell_command *command);

enum program_kind shell_program_kind(const struct shell_command *command);
