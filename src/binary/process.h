/* The program files of a live process, from /proc. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/vec.h"

/* A file with code in it that a process has mapped, or is about to. */
struct process_file {
	const char *path;    /* as the process sees it */
	uint64_t start, end; /* of a mapping; both 0 if there is none yet */
	uint64_t offset;     /* of that mapping in the file */
	uint64_t device, inode;
	bool is_program; /* and not a library */
	bool is_loader;
	bool is_vdso;
};

typedef VEC(struct process_file) process_file_list;

/*
 * Lists each file once. For a child of ours that has not run yet, its dynamic linker is asked
 * which libraries it will load.
 */
MUST_USE struct error *process_files(pid_t pid, struct arena *arena, process_file_list *files);

/* Opens the very file that is mapped, even if it was deleted. On failure, -1 and errno. */
int process_open_file(pid_t pid, const struct process_file *file);

/* The process's root directory, or -1 if that is ours or the process has gone. */
int process_open_root(pid_t pid);

/* The last number on a line of /proc/PID/status, such as "NSpid"; -1 if there is none. */
long process_status(pid_t pid, const char *field);

/* Appends every process that we can see. */
typedef VEC(pid_t) pid_list;
void process_list(struct arena *arena, pid_list *pids);
