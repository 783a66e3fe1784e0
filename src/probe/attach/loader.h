/* The probe on a watched process's dynamic linker, which reports each change of its libraries. */
#pragma once

#include "probe/user_object.h"

/* Appends a site for each linker of a watched process that has none yet. */
void loader_new_sites(struct catalog *catalog, site_list *sites);

/* Whether the program that a process runs now has a linker, and that linker has a site. */
bool loader_is_probed(struct catalog *catalog, pid_t pid);

/* Whether a linker among these files has a site for `root`, and so for its followed children. */
bool loader_is_probed_among(struct catalog *catalog, pid_t root, const process_file_list *files);
