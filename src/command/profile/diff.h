/* dowse profile --diff: what changed between two saved profiles. It needs no privilege. */
#pragma once

#include "base/error.h"

/* Takes the whole command line of `dowse profile`, since few of the other flags apply. */
MUST_USE struct error *profile_diff(int argc, char **argv);
