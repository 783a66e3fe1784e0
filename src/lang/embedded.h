/* Text files that scripts/embed has built into the program. */
#pragma once

struct embedded_file {
	const char *name; /* NULL after the last */
	const char *text; /* starts with a newline that is not the file's */
};

extern const struct embedded_file embedded_library[];
extern const struct embedded_file embedded_tools[];
extern const struct embedded_file embedded_command_scripts[];
