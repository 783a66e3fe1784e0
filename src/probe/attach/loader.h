/* The probe on a watched process's dynamic linker, which reports each change of its libraries. */
#pragma once

#include "probe/probe.h"

/* Appends a site for each linker of a watched process that has none yet. */
void loader_new_sites(struct catalog *catalog, site_list *sites);

/* Whether the program that a process runs now has a linker, and that linker has a site. */
bool loader_is_probed(struct catalog *catalog, pid_t pid);
