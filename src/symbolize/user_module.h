/*
 * The files that traced processes ran. A module is open while code in it may run, even if its file
 * is deleted. Then it keeps only the names of the frames that were seen in it.
 */
#pragma once

#include <sys/stat.h>

#include "elf/symbols.h"
#include "symbolize/symbolizer.h"
#include "unwind/runtime/runtime.h"

/* A file, or all of one process's code that has no file. */
struct user_module {
	struct symbolizer *symbolizer;
	uint32_t number; /* as its frames have it */
	const char *name, *path;
	struct build_id build_id;
	VEC(struct elf_segment) code_segments; /* kept when it is closed */
	struct elf_file *file;                 /* NULL if it is closed, had gone, or is damaged */
	struct code_module *code;              /* made when a PLT stub is named */
	bool is_gone, is_unreadable;
	struct perf_map *perf_map;
	struct timespec modified; /* when the file had last been written, as it was opened */
	uint32_t checksum;        /* of the file, once it is closed */

	unsigned users;
	struct map frames; /* the set of those that have been seen since it was opened */

	struct text table; /* its bytes are someone else's if it has a `table_position` */
	bool has_table;
	bool has_sought_runtime;
	struct runtime_instance runtime; /* sought before any table is built */
	struct function_tables *function_tables;
	uint64_t table_position; /* in the kernel's memory for tables, or 0 */

	/* These are for whoever names and places the frames of its runtime. */
	bool has_script_codes, has_warned, has_sought_interpreter;
	VEC(struct symbol) interpreter_pieces;

	struct arena arena;
};

/*
 * Each of these three gives a module that is open until user_module_release().
 * This one takes over `fd`, which may be -1. Exact copies of a file share a module. A damaged file
 * is reported as a warning. `first_page` stands in for a file that has gone, and may be NULL.
 */
struct user_module *user_module_of_file(struct symbolizer *symbolizer, struct process *process,
					int fd, const char *path,
					const struct elf_file *first_page);

/* Takes over the contents of `image`. */
struct user_module *user_module_of_vdso(struct symbolizer *symbolizer, struct text *image);
struct user_module *user_module_of_process(struct symbolizer *symbolizer, struct process *process);

/* After its last user, gives up its descriptors, symbols and table. Its stacks stay valid. */
void user_module_release(struct user_module *module);

/* The same whoever uses it, and without keeping any names. */
void user_module_close(struct user_module *module);

/* These three are the symboliser's own. A module is unused if no file, stack or code needs it. */
bool user_module_is_unused(const struct user_module *module);
void user_module_forget_unused(struct symbolizer *symbolizer);
void user_module_destroy(struct user_module *module);

/* Holding a file open does not keep it from being overwritten. The module must have a file. */
bool user_module_is_unchanged(const struct user_module *module);

/* Built on first need; NULL if there is none. */
const struct text *user_module_table(struct user_module *module);

/*
 * Moves the table to a position in memory that is shared with the kernel, so that there is only one
 * copy. Drop the table before that memory goes; it is then built again on need.
 */
void user_module_move_table(struct user_module *module, char *memory, uint64_t position);
void user_module_drop_table(struct user_module *module);

/* The table of one function, and the offsets in the file that it covers. */
struct function_table {
	struct text table;
	uint64_t start, end;
};

/* For a few walks through a large file. NULL if the whole table is there, or is needed. */
const struct function_table *user_module_function_table(struct user_module *module,
							uint64_t offset);

/* Whether it holds a language runtime, if the symboliser looks for those. */
bool user_module_has_runtime(struct user_module *module);

/* Like elf_file_address_of(), but a variable in .bss has an offset too. */
bool user_module_address(const struct user_module *module, uint64_t offset, uint64_t *address);

/* `module` is NULL for an address that is in none. */
static inline struct frame user_frame(const struct user_module *module, uint64_t offset,
				      bool is_return)
{
	return (struct frame){ offset, module ? module->number : 0,
			       module && module->perf_map ? FRAME_GENERATED : FRAME_NATIVE,
			       is_return };
}

static inline struct user_module *frame_module(const struct symbolizer *symbolizer,
					       struct frame frame)
{
	return frame.module && frame.kind != FRAME_SCRIPT
		       ? numbered_get(&symbolizer->modules, frame.module)
		       : NULL;
}
