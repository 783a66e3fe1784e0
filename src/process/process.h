/*
 * The identity of a traced process. It is untrusted: it chooses its mappings, and the paths of its
 * debug files, sources and perf map. So those are opened here, in its root and with its rights. The
 * object outlives the process, and never refers to a later one that reuses the pid.
 */
#pragma once

#include <sys/types.h>
#include <time.h>

#include "base/error.h"
#include "base/text.h"
#include "base/vec.h"
#include "process/credentials.h"

struct process {
	pid_t pid;           /* 0 if it stands for the owner of a file */
	pid_t inner_pid;     /* in its own pid namespace */
	uint64_t start_time; /* in clock ticks since boot, as /proc gives it */
	struct credentials credentials;
	int root;        /* -1 if it is ours */
	int tmp;         /* see process_hold_tmp(); else -1 */
	bool lacks_root; /* it had gone before its root could be opened, so `root` is a guess */
	char *root_path; /* what a chroot() puts before the paths in /proc; may be NULL */
	bool is_started; /* by Dowse */
	bool is_held; /* by Dowse, before the first instruction of the command that it was given */
	unsigned references;
};

/* The error's code is ENOENT if there is no such process. */
MUST_USE struct error *process_open(pid_t pid, struct process **process);

/* What a probe saw of a process, which may have ended since. BPF fills it in. */
struct process_snapshot;
NEVER_NULL struct process *process_from_snapshot(const struct process_snapshot *snapshot);

/* For one that lacks its root: takes that of `other`, if it is the same and any /tmp is held. */
bool process_borrow_root(struct process *process, const struct process_snapshot *snapshot,
			 const struct process *other);

/* A container's /tmp is unmounted when its last process exits. This keeps it. Accepts NULL. */
void process_hold_tmp(struct process *process);

/* Like process_open_path(), for a file of that /tmp, and not through a link. */
int process_open_in_tmp(struct process *process, const char *name);

/* Stands for the user who could have written a file. NULL if that is root or our own user. */
struct process *process_of_owner(int fd);

/* Each accepts NULL. */
struct process *process_ref(struct process *process);
void process_unref(struct process *process);
DEFINE_CLEANUP(struct process *, process_unref)
#define AUTO_PROCESS CLEANUP(process_unref_at)

enum process_state {
	PROCESS_ALIVE,
	PROCESS_GONE,
	PROCESS_REPLACED, /* gone, and another has its pid */
};

enum process_state process_state(const struct process *process);

/* When it started, by the clock that stamps files. */
time_t process_start_date(const struct process *process);

/* Reads its credentials and root again. They stay as they were if it has gone. */
void process_refresh(struct process *process);

/* Whether its first thread has exited, as by pthread_exit(), while another runs on. */
bool process_is_leaderless(const struct process *process);

/*
 * Its directory in /proc, or a live thread's if it is leaderless, as an O_PATH descriptor. -1 with
 * ENOENT if it has gone.
 */
int process_open_directory(const struct process *process);

/* Appends a file of that directory. */
MUST_USE struct error *process_read(const struct process *process, const char *name,
				    struct text *contents);

/*
 * Opens a regular file by a path that the process chose; NULL means Dowse itself. `flags` may have
 * O_NOFOLLOW. Returns -1 and sets errno on failure.
 */
int process_open_path(const struct process *process, const char *path, int flags);

/* The same in Dowse's root, for a mapped file. The caller must check the file's identity. */
int process_open_outside(const struct process *process, const char *path);

/* Whether it sees the files that Dowse sees, and may read them all. True of NULL. */
bool process_is_trusted(const struct process *process);

/* The tail of a path from /proc that leads from the process's own root. Accepts NULL. */
const char *process_inner_path(const struct process *process, const char *path);

/* Whether the pid exists and is a thread-group leader. */
bool process_exists(pid_t pid);

/* The pid of a thread's process; 0 if it has gone. */
pid_t process_of_thread(pid_t thread);

/* A thread's ID in its own pid namespace; 0 if it has gone. */
pid_t process_inner_tid(pid_t thread);

/* Appends every process that we can see. */
typedef VEC(pid_t) pid_list;
void process_list(struct arena *arena, pid_list *pids);

void process_list_threads(pid_t pid, struct arena *arena, pid_list *threads);

/* Appends a process and then its descendants, without Dowse and its own if they are among them. */
void process_list_tree(pid_t root, struct arena *arena, pid_list *pids);
