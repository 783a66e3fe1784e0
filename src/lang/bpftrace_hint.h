/* D's way to write what someone has written as for bpftrace. */
#pragma once

#include "lang/diagnostic.h"

/* For a variable or a function. NULL if bpftrace does not have the name. */
const char *bpftrace_name_in_d(const char *name);

/* If a fault stands, and the probe description at `loc` is spelled as in bpftrace, adds D's. */
void hint_bpftrace_probe(struct diagnostics *diagnostics, struct arena *arena,
			 struct source_loc loc);
