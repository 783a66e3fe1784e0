/* Which strings may go where in a system() action. docs/command-line.md states the promise. */
#pragma once

#include "base/error.h"
#include "output/shell/syntax.h"

/* `trusted` lists the programs that the user vouches for, as the `textcmd` option does. */
MUST_USE struct error *shell_check(const struct shell_script *script, const char *const *trusted,
				   size_t trusted_count);
