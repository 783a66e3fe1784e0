/* Adds functions, lines and inlined frames to a saved profile. */
#pragma once

#include "command/symbolize/debug_files.h"
#include "output/profile/pprof_file.h"

/* Gives notice of each file that it lacks, and of the addresses that stay without a name. */
void name_locations(struct pprof_file *profile, struct debug_files *files);
