/* What `why` and `step` share: their common flags, and finding the function that they are about. */
#pragma once

#include "command/command.h"
#include <getopt.h>

#include "command/inspect/describe.h"
#include "command/inspect/probing.h"
#include "session/scope.h"

struct inspection {
	struct session session;
	struct source_cache sources;
	bool all_processes;

	struct inspected_program inspected;
	struct location_spec name;
	struct function_match match;
	struct arena arena;
};

enum {
	FLAG_ALL = 0x100,
	FLAG_JSON,
	FLAG_OBJECT,
	FLAG_SOURCE,
	FIRST_OWN_FLAG,
};

#define INSPECTION_FLAGS "c:p:x:" SCOPE_LETTERS
#define INSPECTION_WORDS                                                                  \
	{ "all", no_argument, NULL, FLAG_ALL }, { "json", no_argument, NULL, FLAG_JSON }, \
		{ "object", required_argument, NULL, FLAG_OBJECT },                       \
		{ "source", required_argument, NULL, FLAG_SOURCE }, SCOPE_WORDS,          \
	{                                                                                 \
		"help", no_argument, NULL, 'h'                                            \
	}

#define INSPECTION_HELP                                                                       \
	"  -c COMMAND       run a command, and follow it\n"                                   \
	"  -p PID           follow a running process\n" SCOPE_HELP                            \
	"  --all            in the kernel, follow every process, and not only that one\n"     \
	"  --json           write JSON, one object a line\n"                                  \
	"  --object FILE    take debug information from this vmlinux, module or debug file\n" \
	"  --source FOLDER  also look for source files in a folder\n"                         \
	"  -x NAME[=VALUE]  set an option of the tracer\n"

void inspection_close(struct inspection *inspection);

/* Takes one of the flags above, or getopt_long()'s complaint. */
MUST_USE struct error *inspection_take_flag(struct inspection *inspection, int flag, char **argv);

/* Opens the session. Its scripts must test inspection_scope() themselves. */
MUST_USE struct error *inspection_open(struct inspection *inspection);

/* Starts or grabs the target, and looks for the function in it first and then in the kernel. */
MUST_USE struct error *inspection_find(struct inspection *inspection, const char *place);

/* Makes the running kernel the inspected program. The session must be open. */
MUST_USE struct error *inspection_choose_kernel(struct inspection *inspection);

/* Compiles and attaches the script. */
MUST_USE struct error *inspection_attach(struct inspection *inspection, struct probing *probing);

/* A D predicate for the processes whose calls count, or NULL for all that reach the probes. */
const char *inspection_scope(const struct inspection *inspection);
