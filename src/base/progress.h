/* A counter on the terminal, for work that turns out to take more than a second. */
#pragma once

#include <time.h>

#include "base/macros.h"

struct progress {
	const char *activity;
	size_t total;
	struct timespec began;
	long tenths_shown; /* when it was last drawn; 0 if it is not on the screen */
};

struct progress progress_begin(const char *activity, size_t total);
void progress_reach(struct progress *progress, size_t done);

/* Wipes the counter. It may be called twice. */
void progress_end(struct progress *progress);
