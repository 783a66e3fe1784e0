/* Notices that a path has come to name another file, as after a package's upgrade. */
#pragma once

#include "probe/inode.h"
#include "process/process.h"

struct path_version {
	uint64_t device, inode, size, seconds, nanoseconds;
};

struct path_watch {
	const char *path;
	struct process *process; /* that the path came from; NULL if the script named it */
	struct inode_key key;    /* of the file that is probed for it; all 0 if none is yet */
	bool is_replaced;        /* whoever opens the new file clears this */
	bool has_new_file;       /* that path_watches_report() has yet to tell of */
	struct path_version opened, polled;
};

typedef VEC(struct path_watch *) path_watch_list;

/* Starts the watch, if it is new. The process must outlive the catalog's use. */
NEVER_NULL struct path_watch *path_watch_of(struct catalog *catalog, const char *path,
					    struct process *process);

const path_watch_list *path_watches(struct catalog *catalog);

/* Returns whether any path has newly been replaced. */
bool path_watches_poll(struct catalog *catalog);

/* Call once the new files have their probes. */
void path_watches_report(struct catalog *catalog);
