/* Finding a version 2 cgroup by its path, its systemd unit or its container. No daemon is asked. */
#pragma once

#include "process/process.h"

struct cgroup {
	const char *directory; /* absolute, with no links */

	/* The cgroup that is mounted, and the path from there: "" or "/a/b". */
	uint64_t top_id;
	const char *path;
};

/* `path` is a directory, or is as /proc/PID/cgroup shows it. */
MUST_USE struct error *cgroup_at_path(struct arena *arena, const char *path, struct cgroup *cgroup);

/* `name` is as systemctl takes it. The system's unit goes before a user's. */
MUST_USE struct error *cgroup_of_unit(struct arena *arena, const char *name, struct cgroup *cgroup);

/* `prefix` is the start of one container's ID. */
MUST_USE struct error *cgroup_of_container(struct arena *arena, const char *prefix,
					   struct cgroup *cgroup);

/* Of the cgroup that is at that directory now; 0 if there is none. */
uint64_t cgroup_current_id(const struct cgroup *cgroup);

/* Appends the processes in it and below it that we can see, in order and without Dowse. */
void cgroup_list_processes(const struct cgroup *cgroup, struct arena *arena, pid_list *pids);

/* Appends the threads in it and below it that we can see. */
void cgroup_list_threads(const struct cgroup *cgroup, struct arena *arena, pid_list *tids);

/* As D's cgrouppath, containerid and poduid have them; NULL where those are empty. */
struct cgroup_names {
	const char *path, *container, *pod;
};

struct cgroup_names cgroup_names_of_thread(struct arena *arena, pid_t tid);
