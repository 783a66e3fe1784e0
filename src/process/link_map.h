/*
 * Finds what a process has just loaded, without a pass over all its mappings for each dlopen().
 *
 * glibc's dynamic linker appends each library to the list that debuggers read: see <link.h>. That
 * list only says where to look. The kernel says what is mapped there, and its count of the
 * process's code must have grown by just that much. In any doubt, the caller reads all mappings.
 */
#pragma once

#include "process/mappings.h"

/* The end of the list, as of the last look. A zeroed one knows nothing. */
struct link_map_cursor {
	uint64_t r_debug;
	uint64_t last, last_dynamic; /* the last entry, and its l_ld */
	uint64_t code_size;
	uint8_t word_size;
};

/* Call just before process_files(). `r_debug` is that symbol's address in the linker's file. */
void link_map_seek_end(const struct process *process, uint64_t r_debug,
		       struct link_map_cursor *cursor);

/* Does the work of process_files(), or returns false. */
bool link_map_add_new(struct process *process, struct link_map_cursor *cursor, struct arena *arena,
		      process_file_list *files);
