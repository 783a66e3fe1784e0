/* The actions that do something instead of showing it, and so are the same in every format. */
#pragma once

#include "output/text/printer.h"

/* Does nothing for any other action. A failure is reported, and does not end the run. */
void effect_perform(struct printer *printer, struct writer *writer, struct options *options,
		    const struct action *action, const void *payload);
