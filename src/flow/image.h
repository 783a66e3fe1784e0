/*
 * Where functions' code comes from: an ELF file, or one module of the running kernel. Addresses are
 * the file's link-time ones, or the kernel's real ones.
 */
#pragma once

#include "base/map.h"
#include "binary/source.h"
#include "binary/symbols.h"
#include "flow/code.h"

struct code_module;

/* An address as a symbol and a distance from it. */
struct label {
	const char *name; /* NULL if it has none */
	uint64_t offset;
};

struct image_source {
	struct error *(*read)(struct code_module *image, uint64_t address, void *buffer,
			      size_t size);
	struct label (*label)(struct code_module *image, uint64_t address);
	/* The file with the DWARF, or NULL. */
	struct elf_file *(*debug_file)(struct code_module *image);
	void (*destroy)(struct code_module *image);
	/* May be NULL. Corrects what a symbol's size does not tell about a piece that was read. */
	void (*examine)(const struct code_module *image, struct code_piece *piece);
};

struct code_module {
	const char *name; /* as a probe's module */
	const struct decoder *decoder;
	const struct symbol_table *symbols;
	bool is_kernel; /* vmlinux or a module */
	bool is_live;   /* the running kernel's */
	bool is_big_endian;
	struct missteps missteps; /* set only for code that is to be probed here */

	const struct image_source *source;
	struct arena arena;
	struct map functions; /* by symbol */
	struct map by_stem, debug_by_stem;
};

/* The code behind one symbol, with its .cold part. The image owns it. */
struct code_function {
	struct code_module *image;
	const struct symbol *symbol;
	const struct cfg *cfg;
};

typedef VEC(const struct symbol *) symbol_list;

/* The file must outlive the image. Fails if there is no decoder for its processor. */
MUST_USE struct error *image_of_file(struct elf_file *file, struct code_module **image);
void image_destroy(struct code_module *image);
DEFINE_CLEANUP(struct code_module *, image_destroy)

/* The address that a relocation puts into this instruction, in a module or an object file. */
bool image_relocation(struct code_module *image, const struct instruction *instruction,
		      uint64_t *address);

/* `symbol` is one of the image's. A .cold part gives the function that it belongs to. */
MUST_USE struct error *image_function(struct code_module *image, const struct symbol *symbol,
				      const struct code_function **function);

/* The same for the function that holds an address. */
MUST_USE struct error *image_function_around(struct code_module *image, uint64_t address,
					     const struct code_function **function);

/*
 * Sets `keeps_result` on its calls. A compiler that has seen that a callee leaves the result
 * register alone may keep a value there across the call.
 */
void function_study_calls(const struct code_function *function);

/*
 * Appends, in the image's arena, the entries of the functions that a name or a glob means. The
 * copies that the compiler made of a function (NAME.isra.0, NAME.part.0) go by its name too.
 */
void image_find(struct code_module *image, const char *pattern, symbol_list *found);

/* A name that means this symbol alone: the second function called f is f.2. */
const char *image_unique_name(struct code_module *image, const struct symbol *symbol);

/* Whether it is what the compiler split off a function, for the rest to call. */
bool function_is_part(const struct code_function *function);

/* The length of a symbol's name without a suffix such as .cold or .isra.0. */
size_t stem_length(const char *name);

/* Whether two symbols are copies or parts of one source function, going by their names. */
bool same_stem(const char *a, const char *b);

static inline struct label image_label(struct code_module *image, uint64_t address)
{
	return image->source->label(image, address);
}

static inline struct elf_file *image_debug_file(struct code_module *image)
{
	return image->source->debug_file(image);
}

/* These translate between the image's addresses and those of its debug file. */
bool image_to_debug_address(struct code_module *image, uint64_t address, uint64_t *in_file);
bool image_from_debug_address(struct code_module *image, uint64_t in_file, uint64_t *address);

/* As elf_file_source_at(). */
size_t image_source_at(struct code_module *image, uint64_t address,
		       struct source_frame frames[static SOURCE_FRAMES_MAX]);
