/*
 * The files that traced processes ran. A module is open while code in it may run, even if its file
 * is deleted. Then it keeps only the names of the frames that were seen in it.
 */
#pragma once

#include <sys/stat.h>

#include "base/map.h"
#include "elf/source.h"
#include "symbolize/user_stack.h"

/* A file, or all of one process's code that has no file. */
struct user_module {
	struct user_modules *owner;
	const char *name, *path;
	struct build_id build_id;
	struct elf_file *file; /* NULL if it is closed, had gone, or is damaged */
	bool is_gone, is_unreadable;
	struct perf_map *perf_map;
	struct timespec modified; /* when the file had last been written, as it was opened */
	uint32_t checksum;        /* of the file, once it is closed */

	unsigned users;
	struct map frames; /* the set of those that have been seen since it was opened */

	struct text table;
	bool has_table;
	uint64_t table_position; /* for whoever gives the table to the kernel */
};

struct user_modules {
	bool with_source_lines, without_names;
	struct arena arena;
	VEC(struct user_module *) all;
	struct map by_contents, by_process, stacks;
	struct map kept_places; /* by frame, for modules that have been closed */
	size_t perf_map_cost;
};

void user_modules_free(struct user_modules *modules);

/*
 * Each of these three gives a module that is open until user_module_release().
 * This one takes over `fd`, which may be -1. Exact copies of a file share a module. A damaged file
 * is reported as a warning.
 */
struct user_module *user_module_of_file(struct user_modules *modules, struct process *process,
					int fd, const char *path, const struct build_id *build_id);

/* Takes over the contents of `image`. */
struct user_module *user_module_of_vdso(struct user_modules *modules, struct text *image);
struct user_module *user_module_of_process(struct user_modules *modules, struct process *process);

/* After its last user, gives up its descriptors, symbols and table. Its stacks stay valid. */
void user_module_release(struct user_module *module);

/* Holding a file open does not keep it from being overwritten. The module must have a file. */
bool user_module_is_unchanged(const struct user_module *module);

/* Built on first need; NULL if there is none. */
const struct text *user_module_table(struct user_module *module);

/* Like elf_file_address_of(), but a variable in .bss has an offset too. */
bool user_module_address(const struct user_module *module, uint64_t offset, uint64_t *address);

/* The one stack with these contents. A frame's module is NULL for an address that is in none. */
const struct user_stack *user_stack_intern(struct user_modules *modules, enum user_stack_form form,
					   unsigned end, const struct user_frame *frames,
					   size_t count);

/* What is known of a frame. Its strings last until the next release of a module. */
struct user_place {
	const char *symbol; /* not demangled; NULL if unknown */
	uint64_t address;   /* in the file if that can be read, else the frame's offset */
	uint64_t offset;    /* from the start of the function or variable; 0 if that is unknown */
	bool has_start;
	size_t source_count;
	struct source_frame source[SOURCE_FRAMES_MAX];
};

void user_frame_locate(const struct user_frame *frame, struct user_place *place);

/* Makes user_frame_locate() remember its answer, for when the module is closed. */
void user_frame_keep_place(const struct user_frame *frame);

/* Why a stack ends before its outermost frame; NULL if it does not. */
const char *user_stack_truncation(const struct user_stack *stack);
