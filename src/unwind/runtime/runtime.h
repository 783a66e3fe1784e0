/*
 * The language runtimes whose frames jstack() shows. Each has a file here, a routine in bpf/ that
 * steps its frames, and a row in runtime.c. abi/jstack.h tells how they work together.
 */
#pragma once

#include "abi/jstack.h"
#include "elf/elf_file.h"

/* A function of a script, as its code_message describes it. */
struct script_code {
	const char *function, *path; /* NULL if they could not be read */
	unsigned first_line;
	int64_t first_position; /* before it, the frame is not yet one that the runtime would show
				 */
	struct reader lines;
};

/* A code_message with the bytes of its objects. */
struct sent_code {
	const struct code_message *message;
	struct reader objects[CODE_OBJECTS]; /* each is empty if it was not in memory */
	struct elf_file *file;               /* the runtime's; may be NULL */
};

/* A runtime as one file has it. */
struct runtime_instance {
	const struct runtime *runtime; /* NULL if the file has none */
	struct runtime_description description;
	const char *shortfall; /* if its kind is RUNTIME_UNSUPPORTED: why */

	/* If script frames have no stack addresses: the native function whose each call runs one.
	 */
	const char *interpreter;
};

struct runtime {
	const char *name; /* the module that its frames are shown in */

	/* False if the file does not hold this runtime. Else fills in all but `runtime`. */
	bool (*recognize)(struct elf_file *file, struct runtime_instance *instance);

	void (*read_code)(const struct runtime_instance *instance, const struct sent_code *sent,
			  struct arena *arena, struct script_code *code);

	/* 0 if the position has no line. */
	unsigned (*line_at)(const struct runtime_instance *instance, const struct script_code *code,
			    int64_t position);
};

extern const struct runtime cpython_runtime;

/* If the file holds a runtime, fills in `instance` and appends its description to the unwind table.
 */
void runtime_describe(struct elf_file *file, struct text *table, struct runtime_instance *instance);
