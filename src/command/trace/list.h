/* The listings of -l and -v. */
#pragma once

#include "session/session.h"

/* Lists the probes of the session's checked program, or every probe if it has none. */
MUST_USE struct error *list_probes(struct session *session, bool with_arguments,
				   struct writer *writer);
