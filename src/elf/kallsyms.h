/* The running kernel's symbols. Reading them takes about 50 ms, so it waits for the first need. */
#pragma once

#include "base/error.h"

struct kernel_symbol {
	uint64_t address;
	const char *name;
	const char *module; /* "vmlinux" for the kernel itself */
	bool is_function;
	bool is_global;
	uint32_t order; /* in the file */
};

struct kernel_symbols {
	const struct kernel_symbol *items;
	size_t count;
};

struct kallsyms;

/* Opens nothing. `path` is NULL for /proc/kallsyms. */
struct kallsyms *kallsyms_create(const char *path);
void kallsyms_destroy(struct kallsyms *kallsyms);
DEFINE_CLEANUP(struct kallsyms *, kallsyms_destroy)

/* All symbols in order of address. Fails if the kernel hides their addresses. */
MUST_USE struct error *kallsyms_all(struct kallsyms *kallsyms, struct kernel_symbols *symbols);

/*
 * The symbol that an address lies in, or NULL. If the symbols cannot be read, the first call says
 * why on standard error. An address that may be in a module loaded since has them read again, at
 * most once a second. A symbol stays valid until kallsyms_forget() or kallsyms_destroy().
 */
const struct kernel_symbol *kallsyms_at(struct kallsyms *kallsyms, uint64_t address);

/*
 * Spares kallsyms_at() the reading of every symbol, for the calls in one stack. `printed` is the
 * same stack as /proc/PID/stack has it. `returns` ends with a 0, or after `limit`.
 */
void kallsyms_learn(struct kallsyms *kallsyms, const uint64_t *returns, size_t limit,
		    char *printed);

/* `module` is NULL for any. A global symbol wins over static ones. *symbol is NULL if absent. */
MUST_USE struct error *kallsyms_find(struct kallsyms *kallsyms, const char *module,
				     const char *name, const struct kernel_symbol **symbol);

/* False also if the symbols cannot be read. */
bool kallsyms_has(struct kallsyms *kallsyms, const char *name);

/* Makes the next use reread the symbols, as after a module has been loaded. */
void kallsyms_refresh(struct kallsyms *kallsyms);

/* Frees the symbols of all readings but the latest. */
void kallsyms_forget(struct kallsyms *kallsyms);
