/* The defined symbols of an ELF file, by address and by name. */
#pragma once

#include "elf/elf_file.h"

#define NAME_BYTES_LIMIT (1 << 30) /* names may overlap, so a table's size does not bound this */

enum symbol_kind {
	SYMBOL_FUNCTION,
	SYMBOL_IFUNC, /* a function that returns the address of the real one */
	SYMBOL_OBJECT,
	SYMBOL_LABEL, /* has no type: assembly code, or a linker's mark */
};

struct symbol {
	const char *name; /* as the linker sees it, less any @VERSION */
	uint64_t address;
	uint64_t size;  /* 0 if the file does not say */
	uint64_t reach; /* private: the highest end of this symbol and those before it */
	uint8_t kind;   /* enum symbol_kind */
	bool local, weak;
	bool obsolete; /* an old version, kept for old programs */
};

struct symbol_table {
	/* Sorted by address. Among aliases, the name that a programmer would use is first. */
	VEC(struct symbol) symbols;
	VEC(struct symbol) thread_locals; /* in no order; an address is an offset in PT_TLS */
	struct elf_file *file;
	bool complete; /* it has the local symbols too */
};

/*
 * Joins .symtab, .dynsym, the debug file's symbols, .gnu_debugdata and Go's own table. A damaged
 * part is reported once as a warning, and left out. The table belongs to the file.
 */
NEVER_NULL const struct symbol_table *elf_file_symbols(struct elf_file *file);

/* The symbol that holds an address, or NULL: a stripped function does not get its neighbour's. */
const struct symbol *symbol_at(const struct symbol_table *table, uint64_t address);

/* The symbol that the linker would choose, else the first local one, or NULL. Linear search. */
const struct symbol *symbol_named(const struct symbol_table *table, const char *name);

/* The first symbol above an address, or NULL. */
const struct symbol *symbol_after(const struct symbol_table *table, uint64_t address);

/* The size or, if that is 0, the distance to the next symbol or to the end of the section. */
uint64_t symbol_extent(const struct symbol_table *table, const struct symbol *symbol);

/* A C++ or Rust name as its source spells it, for the caller to free; NULL for any other name. */
char *demangle(const char *name, bool with_parameters);
