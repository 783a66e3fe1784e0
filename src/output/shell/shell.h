/* system(), in which nothing that was traced can become shell syntax. */
#pragma once

#include "output/text/printer.h"

/* Runs the action's command and waits for it. Its exit status is not an error. */
MUST_USE struct error *shell_run(const struct printer *printer, const struct action *action,
				 const void *payload);
