/* From an address to its source line, through the functions that were inlined there. */
#pragma once

#include <elfutils/libdw.h>

#include "elf/elf_file.h"

#define SOURCE_FRAMES_MAX 32

/* The strings belong to the ELF file. */
struct source_frame {
	const char *function;  /* the linkage name if there is one; NULL if unknown */
	const char *path;      /* NULL if unknown */
	const char *directory; /* the compiler's, which a relative path starts from; may be NULL */
	unsigned line, column; /* 0 if unknown */
	const struct process *process; /* the ELF file's; `path` is opened with its rights */
};

/*
 * Fills in the innermost inlined function first and the real one last, and returns how many there
 * are: 0 if no DWARF covers the address. For a return address, pass one less.
 */
size_t elf_file_source_at(struct elf_file *file, uint64_t address,
			  struct source_frame frames[static SOURCE_FRAMES_MAX]);

/* The compilation unit whose code holds the address, or NULL. */
Dwarf_Die *elf_file_unit_at(struct elf_file *file, uint64_t address);
