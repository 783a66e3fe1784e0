/* The code of an ELF file (link-time addresses) or a live kernel module (run-time addresses). */
#pragma once

#include "base/map.h"
#include "base/suggest.h"
#include "elf/source.h"
#include "elf/symbols.h"
#include "flow/cfg.h"
#include "unwind/cfi.h"

struct code_module;

/* An address as a symbol and a distance from it. */
struct address_label {
	const char *name; /* NULL if it has none */
	uint64_t offset;
};

struct code_module_ops {
	struct error *(*read)(struct code_module *module, uint64_t address, void *buffer,
			      size_t size);
	struct address_label (*label)(struct code_module *module, uint64_t address);
	/* The file with the DWARF, or NULL. */
	struct elf_file *(*debug_file)(struct code_module *module);
	void (*destroy)(struct code_module *module);
	/* May be NULL. Corrects what a symbol's size does not tell about a piece that was read. */
	void (*examine)(const struct code_module *module, struct code_piece *piece);
};

struct code_module {
	const char *name; /* as a probe's module */
	const struct decoder *decoder;
	const struct symbol_table *symbols;
	bool is_kernel;  /* vmlinux or a module */
	bool is_live;    /* the running kernel's */
	bool is_awaited; /* it will be: see awaited_module.h */
	bool is_big_endian;
	struct emulator_quirks quirks; /* set only for code that is to be probed here */

	const struct code_module_ops *ops;
	struct arena arena;
	struct map functions; /* by symbol */
	struct map excerpts;  /* by symbol and filter: see excerpt.h */
	struct map positions; /* by address: its source frames */
	struct map by_stem, debug_by_stem;
	struct cfi cfi;
	bool has_read_cfi;
};

#define LAST_FUNCTION_HAZARD                                                                    \
	"in its module's last function, where a probe would make the kernel read past the end " \
	"and oops"

/* The code behind one symbol, with its .cold part. The module owns it. */
struct code_function {
	struct code_module *module;
	const struct symbol *symbol;
	const struct cfg *cfg;
	const struct cfg_node *entry; /* only in an excerpt, which has no edges to find it by */
};

typedef VEC(const struct code_function *) function_list;
typedef VEC(const struct symbol *) symbol_list;

/* The file must outlive the module. Fails if there is no decoder for its processor. */
MUST_USE struct error *code_module_of_file(struct elf_file *file, struct code_module **module);
void code_module_destroy(struct code_module *module);
DEFINE_CLEANUP(struct code_module *, code_module_destroy)

/* The call-frame information of a file's module, read on first need. */
const struct cfi *code_module_cfi(struct code_module *module);

/* The address that a relocation puts into this instruction, in a module or an object file. */
bool code_module_relocation(struct code_module *module, const struct instruction *instruction,
			    uint64_t *address);

/* `symbol` is one of the module's. A .cold part gives the function that it belongs to. */
MUST_USE struct error *code_module_function(struct code_module *module, const struct symbol *symbol,
					    const struct code_function **function);

/* The same for a function that has no symbol, with these bounds, which must outlive the module. */
MUST_USE struct error *code_module_stripped_function(struct code_module *module,
						     const struct symbol *bounds,
						     const struct code_function **function);

/* The same for the function that holds an address. */
MUST_USE struct error *code_module_function_around(struct code_module *module, uint64_t address,
						   const struct code_function **function);

/* Gives a CFG to a function that the module does not keep. */
MUST_USE struct error *function_decode(struct code_function *function, struct arena *arena);

/* The same, as if the function ended soon after its first instruction. */
MUST_USE struct error *function_decode_start(struct code_function *function, struct arena *arena);

/* Sets `keeps_result` on calls. With IPA-RA, the result register may be live across a call. */
void function_study_calls(const struct code_function *function);

/*
 * Appends, in the module's arena, the entries of the functions that a name or a glob means. The
 * copies that the compiler made of a function (NAME.isra.0, NAME.part.0) go by its name too.
 */
void code_module_find(struct code_module *module, const char *pattern, symbol_list *found);

/* Offers the name of each function. */
void code_module_offer_functions(const struct code_module *module, struct suggestion *near);

/* A name that means this symbol alone: the second function called f is f.2. */
const char *code_module_unique_name(struct code_module *module, const struct symbol *symbol);

/* Whether the function is a NAME.part.N, split off by partial inlining. */
bool function_is_part(const struct code_function *function);

/* The length of a symbol's name without a suffix such as .cold or .isra.0. */
size_t stem_length(const char *name);

/* Whether two symbols are copies or parts of one source function, going by their names. */
bool same_stem(const char *a, const char *b);

static inline struct address_label code_module_label(struct code_module *module, uint64_t address)
{
	return module->ops->label(module, address);
}

static inline struct elf_file *code_module_debug_file(struct code_module *module)
{
	return module->ops->debug_file(module);
}

/* These translate between the module's addresses and those of its debug file. */
bool code_module_to_debug_address(struct code_module *module, uint64_t address, uint64_t *in_file);
bool code_module_from_debug_address(struct code_module *module, uint64_t in_file,
				    uint64_t *address);

/* As elf_file_source_at(). */
size_t code_module_source_at(struct code_module *module, uint64_t address,
			     struct source_frame frames[static SOURCE_FRAMES_MAX]);
