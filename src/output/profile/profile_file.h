/* Profiles as files. */
#pragma once

#include "output/profile/profile.h"

/* Whether the name tells a format, and the file could be written. It changes nothing. */
MUST_USE struct error *profile_check_output(const char *path);
MUST_USE struct error *profile_save(const struct profile *profile, const char *path);
