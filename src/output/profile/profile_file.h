/* Profiles as files. A file's name tells what to write, and its contents what to read. */
#pragma once

#include "output/profile/pprof_file.h"

/* Whether the name tells a format, and the file could be written. It changes nothing. */
MUST_USE struct error *profile_check_output(const char *path);

/* What writes the format that the name tells; NULL if it tells none. */
profile_writer *profile_writer_for(const char *path);

/* Each of these two takes a path that has been checked. */
MUST_USE struct error *profile_save(const struct profile *profile, const char *path);
MUST_USE struct error *pprof_save(const struct pprof_file *file, const char *path);

/* Reads pprof or folded stacks, compressed or not, into a zeroed profile. Its title is the path. */
MUST_USE struct error *profile_load(const char *path, struct profile *profile);

/* The same for pprof alone. */
MUST_USE struct error *pprof_load(const char *path, struct pprof_file *file);
