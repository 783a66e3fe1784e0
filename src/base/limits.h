/* Naming the cause when Dowse's surroundings are too tight for it. */
#pragma once

#include "base/error.h"

/* If the limit on the stack is low, an overflow ends the program with a message, not a signal. */
void explain_stack_overflow(void);

/* Adds a line about a low limit on open files or a missing /proc. Passes NULL through. */
MUST_USE struct error *explain_surroundings(struct error *error);

bool proc_is_mounted(void);
