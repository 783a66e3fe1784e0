/* Finds the best file for a build ID. No file's name is believed: each is asked for its own ID. */
#pragma once

#include "base/map.h"
#include "elf/elf_file.h"

/* A zeroed one is ready. */
struct debug_files {
	VEC(char *) places;
	bool is_indexed;
	struct map index; /* from a build ID in hexadecimal, to struct indexed_file */
	struct arena arena;
};

void debug_files_free(struct debug_files *files);

/* A folder with files at any depth, or one file. The path must outlive `files`. */
MUST_USE struct error *debug_files_add_place(struct debug_files *files, char *path);

/*
 * Looks in the places, in /usr/lib/debug, on the servers of DEBUGINFOD_URLS, and at the untrusted
 * path that the file once had. Returns NULL, or a file for the caller to close.
 */
struct elf_file *debug_files_find(struct debug_files *files, const struct build_id *id,
				  const char *old_path);
