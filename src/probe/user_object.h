/* The programs and libraries that the pid and USDT providers look into. The catalog owns them. */
#pragma once

#include "binary/process.h"
#include "binary/usdt_note.h"
#include "probe/probe.h"

struct image;

struct user_object {
	struct elf_file *file;
	struct image *image; /* NULL until user_object_image() */
	usdt_note_list notes;
	bool has_notes;
	bool is_program, is_loader;
	const char *name; /* as a probe's module */
};

typedef VEC(struct user_object *) user_object_list;

/* From each pid that was asked about to its process_file_list. Files named by path are under 0. */
const struct map *user_files_known(struct catalog *catalog);

/* Read once, and again only by user_objects_refresh(). */
MUST_USE struct error *user_files_of_process(struct catalog *catalog, pid_t pid,
					     const process_file_list **list);

/*
 * Appends the objects that a probe's module field means in one process. `a.out` is the program, and
 * a library may lose any part of its name after a dot.
 */
MUST_USE struct error *user_objects_of_process(struct catalog *catalog, pid_t pid,
					       const char *module, user_object_list *objects);

/* The same for every process that is running. It leaves out what cannot be read. */
void user_objects_of_all(struct catalog *catalog, const char *module, user_object_list *objects);

MUST_USE struct error *user_object_at_path(struct catalog *catalog, const char *path,
					   struct user_object **object);

MUST_USE struct error *user_object_image(struct user_object *object, struct image **image);

/* A probe keeps the name `a.out` if it was asked for by it. */
const char *user_object_module(const struct user_object *object, const char *pattern);

/*
 * A process whose new code may need probes. One that we started, or any with -w, is stopped until
 * they are in place. Any other runs on, and its first calls may be missed.
 */
struct watched_process {
	pid_t pid;
	int hold_signal;      /* 0 if it runs on */
	bool wants_libraries; /* so its dynamic linker is probed */
};

/* The result lasts until the next call. */
NEVER_NULL struct watched_process *user_objects_watch(struct catalog *catalog, pid_t pid);

/* Notes that a description could match more of the process, once it loads another library. */
void user_objects_expect_more(struct catalog *catalog, pid_t pid);

typedef VEC(struct watched_process) watched_list;
const watched_list *user_objects_watched(struct catalog *catalog);

/* Reads a process's mappings again. Returns whether it has a file that it did not have. */
bool user_objects_refresh(struct catalog *catalog, pid_t pid);
