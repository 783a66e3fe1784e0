/*
 * The language runtimes whose frames jstack() shows. Each has a row in runtime.c, a NAME.c that
 * recognises it and finds its offsets, a NAME_walk.h that steps its frames, and code that reads the
 * names and lines that a walk has sent. abi/jstack.h tells how they work together.
 */
#pragma once

#include "abi/jstack.h"
#include "base/map.h"
#include "elf/elf_file.h"

/* A runtime as one file has it. */
struct runtime_instance {
	const struct runtime *runtime; /* NULL if the file has none */
	struct runtime_description description;
	const char *shortfall; /* if its kind is RUNTIME_UNSUPPORTED: why */

	enum script_placement placement;
	const char
		*interpreter; /* for PLACE_BY_CALLS: the native function that runs script frames */
	bool nests_interpreter; /* which may call itself through a helper, for the same frames */

	struct {
		uint8_t bytecode_sizes[3][UINT8_MAX + 1]; /* with operands of 1, 2 and 4 bytes */
		uint8_t opcode_count,
			operand_counts[64]; /* of translations; 0 if they are not known */
	} v8;
};

/* A code_message with the bytes of its objects. */
struct sent_code {
	const struct runtime_instance *instance;
	const struct code_message *message;
	struct reader objects[CODE_OBJECTS]; /* each ends where it could not be read */

	/* What read_code() has made for a key, or NULL. It then lasts as long as this code. */
	const void *(*earlier)(const struct sent_code *sent, uint64_t key);
	struct arena *arena;
};

/* One line of a stack. */
struct script_place {
	const char *function; /* NULL if it could not be read */
	const char *path;     /* may be NULL */
	unsigned line;        /* or 0 */
	bool is_near;     /* the runtime has no record of the very instruction, only of the next */
	bool is_internal; /* it is the runtime's own code, which has no file */
};

typedef VEC(struct script_place) script_place_list;

struct runtime {
	const char *name; /* the module that its frames are shown in */

	/* False if the file does not hold this runtime. Else fills in all but `runtime`. */
	bool (*recognize)(struct elf_file *file, struct runtime_instance *instance);

	const void *(*read_code)(const struct sent_code *sent);

	/* Appends the functions at a position, innermost first; none if the frame has not begun. */
	void (*name_frame)(const void *code, int64_t position, script_place_list *places);
};

extern const struct runtime cpython_runtime, hotspot_runtime, perl_runtime, v8_runtime;

/* Fills in `instance` if the file holds a runtime. */
void runtime_recognize(struct elf_file *file, struct runtime_instance *instance);

/* Appends its description, if it has one, to an unwind table of that file. */
void runtime_describe(const struct runtime_instance *instance, struct text *table);

/* The rest is for the runtimes' own files. */

/* The address of a symbol, or 0. */
uint64_t runtime_symbol(struct elf_file *file, const char *name);

/* The first value of a variable, without relocations; 0 if the file has no such bytes. */
uint64_t runtime_variable(const struct elf_file *file, uint64_t address, unsigned size);

/* NULL if the file is one for x86-64; else a shortfall. */
const char *runtime_require_x86_64(const struct elf_file *file);

/* As UTF-8, up to the first character that it cannot hold. NULL if there are none. */
const char *sent_text(const struct sent_code *sent, struct reader characters, const char *encoding);

/* A copy of what is left in a reader, which lasts as long as the code. */
struct reader sent_copy(const struct sent_code *sent, struct reader bytes);
