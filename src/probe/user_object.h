/* The programs and libraries that the pid and USDT providers look into. The catalog owns them. */
#pragma once

#include "elf/usdt_note.h"
#include "probe/probe.h"
#include "process/link_map.h"

struct guarded_file;
struct code_module;

struct user_object {
	struct elf_file *file;
	struct guarded_file *guard;
	uint64_t device, inode;     /* as in a process_file */
	bool is_named_by_path;      /* so it may be probed in every process */
	struct code_module *module; /* NULL until user_object_code_module() */
	usdt_note_list notes;
	bool has_notes;
	bool is_program, is_loader;
	const char *name; /* as a probe's module */
};

typedef VEC(struct user_object *) user_object_list;

struct known_process {
	struct process *process; /* NULL for the files that were named by path */
	process_file_list files;
	bool has_files;
	struct link_map_cursor libraries;
	VEC(struct known_process *)
	relatives; /* followed, each with the files that it alone brought */
};

/* For a target, whose object knows whether Dowse started it. Others are opened on first need. */
void user_objects_add_process(struct catalog *catalog, struct process *process);

/* NULL if nothing has asked about it. */
struct process *user_process(struct catalog *catalog, pid_t pid);

/* Whether the process is a command that Dowse started. */
bool user_process_is_started(struct catalog *catalog, pid_t pid);

/* From each pid that was asked about to its known_process. Files named by path are under 0. */
const struct map *user_files_known(struct catalog *catalog);

/* Read once, and again only by user_objects_refresh(). */
MUST_USE struct error *user_files_of_process(struct catalog *catalog, pid_t pid,
					     const process_file_list **list);

/*
 * Appends the objects that a probe's module field means in one process. `a.out` is the program, and
 * a library may lose any part of its name after a dot. A followed process brings its descendants'.
 */
MUST_USE struct error *user_objects_of_process(struct catalog *catalog, pid_t pid,
					       const char *module, user_object_list *objects);

/* The same for every process that is running. It leaves out what cannot be read. */
void user_objects_of_all(struct catalog *catalog, const char *module, user_object_list *objects);

/* The file at a path as each of a cgroup's processes sees it, or those of a name that they have
 * mapped. */
MUST_USE struct error *user_objects_of_cgroup(struct catalog *catalog, const struct cgroup *cgroup,
					      const char *module, user_object_list *objects);

/* NULL if the file cannot be used; `warn` then says why on standard error. */
struct user_object *user_object_of_mapping(struct catalog *catalog, struct process *process,
					   const struct process_file *mapped, bool warn);

/* Makes user_objects_of_all() give whatever file takes this one's place, too. */
void user_object_watch_path(struct catalog *catalog, const struct user_object *object);

/* The path is watched from now on, and a later call gives the file that has replaced this one. */
MUST_USE struct error *user_object_at_path(struct catalog *catalog, const char *path,
					   struct user_object **object);

MUST_USE struct error *user_object_code_module(struct user_object *object,
					       struct code_module **module);

/* A probe keeps the name `a.out` if it was asked for by it. */
const char *user_object_module(const struct user_object *object, const char *pattern);

/* Offers each name that the object goes by as a probe's module. */
void user_object_offer_names(struct catalog *catalog, const struct user_object *object,
			     struct suggestion *near);

/* A process whose new code may need probes. Its dynamic linker is probed: see loader.h. */
struct watched_process {
	pid_t pid;
	user_object_list loaders;  /* those that have their probe */
	unsigned times_leaderless; /* how often in a row it has been found so */
};

/* The result lasts until the next call. */
struct watched_process *user_objects_watch(struct catalog *catalog, pid_t pid);

/* Notes that a description could match more of the process, once it loads other code. */
void user_objects_expect_more(struct catalog *catalog, pid_t pid);

typedef VEC(struct watched_process) watched_list;
const watched_list *user_objects_watched(struct catalog *catalog);

/* Looks for a process's new mappings. Returns whether it has a file that it did not have. */
bool user_objects_refresh(struct catalog *catalog, pid_t pid);

/*
 * Adds the files of a process that is followed with `root`, and returns whether any was new to them
 * all. `files` gets every file that it has now.
 */
bool user_objects_add_relative(struct catalog *catalog, pid_t root, pid_t pid, struct arena *arena,
			       process_file_list *files);

/*
 * Replaces each object whose file has been overwritten with a new one, and returns whether there
 * was any. `is_loading` says that a watched process is held in its dynamic linker.
 */
bool user_objects_renew(struct catalog *catalog, bool is_loading);

/*
 * The files that a process has now, until the next call. `has_only_grown` promises that it still
 * has all that the last call gave.
 */
const process_file_list *user_files_mapped(struct catalog *catalog, struct process *process,
					   bool *has_only_grown);

bool user_object_is_file(const struct user_object *object, const struct process_file *file);

/* Asks the kernel, not the list that was read before. */
bool user_object_is_mapped(struct catalog *catalog, const struct user_object *object, pid_t pid);
