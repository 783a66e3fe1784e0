/* Which libraries a command will load, before it has run. */
#pragma once

#include "process/process.h"

typedef VEC(const char *) library_list;

/*
 * Appends their real paths, as `ldd` finds them: by running the program's dynamic linker. So it
 * does nothing unless Dowse holds the process, which is about to run that linker with our rights.
 */
void loader_list_libraries(const struct process *process, const char *loader, const char *program,
			   struct arena *arena, library_list *libraries);
