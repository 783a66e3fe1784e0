#include "base/progress.h"

#include <stdio.h>
#include <unistd.h>

#define WIPE_LINE "\r\033[K"

enum {
	PATIENCE_IN_TENTHS = 10
};

struct progress progress_begin(const char *activity, size_t total)
{
	struct progress progress = { .activity = activity, .total = total };

	clock_gettime(CLOCK_MONOTONIC, &progress.began);
	return progress;
}

void progress_reach(struct progress *progress, size_t done)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);

	long tenths = (now.tv_sec - progress->began.tv_sec) * 10 +
		      (now.tv_nsec - progress->began.tv_nsec) / 100000000;

	if (tenths < PATIENCE_IN_TENTHS || tenths == progress->tenths_shown ||
	    !isatty(STDERR_FILENO))
		return;
	progress->tenths_shown = tenths;
	fprintf(stderr, WIPE_LINE "dowse: %s: %zu of %zu", progress->activity, done,
		progress->total);
}

void progress_end(struct progress *progress)
{
	if (progress->tenths_shown)
		fputs(WIPE_LINE, stderr);
	progress->tenths_shown = 0;
}
