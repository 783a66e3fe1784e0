/*
 * The symboliser: the one place where a frame gets its function, file and line. It opens nothing
 * until a name is wanted. Names come from traced programs, so they may hold any bytes.
 */
#pragma once

#include "abi/frame_form.h"
#include "elf/source.h"
#include "flow/kernel.h"
#include "symbolize/frame.h"
#include "symbolize/numbered.h"

struct user_module;

/* A zeroed one names only user frames. */
struct symbolizer {
	struct kallsyms *kallsyms;
	struct kernel_code *kernel; /* for source lines; may be NULL */
	bool with_source_lines, without_user_names;
	bool with_runtimes; /* unwind tables describe the language runtime in their file */

	struct numbered modules;
	struct map modules_by_key;
	size_t perf_map_cost;

	struct numbered script_functions;
	struct map script_functions_by_name;

	struct map stacks;
	struct map kept_names; /* by frame, for modules that have been closed */
	struct arena arena;
};

/* Leaves `kallsyms` and `kernel` to their owner. */
void symbolizer_free(struct symbolizer *symbolizer);

/*
 * Frees the user stacks that user_stack_keep() has not marked since the last call, and the closed
 * modules and script functions that no other stack uses. Frames outside a kept stack become
 * invalid.
 */
void symbolizer_forget(struct symbolizer *symbolizer);

/* Its strings last until the next release of a module. */
struct frame_name {
	const char *module;              /* NULL if the address is in none */
	const struct build_id *build_id; /* of a module whose file cannot be read, or NULL */
	const char *symbol;              /* not demangled; NULL if unknown */
	uint64_t address; /* in the file if that can be read, else the frame's offset */
	uint64_t offset;  /* from the start of the function or variable */
	bool has_start;   /* else `offset` is 0 */
	bool is_stub;     /* in the PLT, on the way to `symbol` */
	bool is_generated;
	bool is_near; /* a script's function and line are those of code close by */
	size_t source_count;
	struct source_frame source[SOURCE_FRAMES_MAX]; /* innermost first */
};

void symbolize(struct symbolizer *symbolizer, struct frame frame, struct frame_name *name);

/* Makes symbolize() remember its answer, for when the frame's module is closed. */
void symbolize_for_later(struct symbolizer *symbolizer, struct frame frame);

/* Appends the name, with no newline at the end. */
void frame_print(struct symbolizer *symbolizer, struct frame frame, enum frame_form form,
		 struct text *out);

/* For an address in code that is being read and not run: "function+0x1c", or the bare address. */
void code_address_print(struct code_module *module, uint64_t address, struct text *out);
