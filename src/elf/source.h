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
	const struct elf_file *file;   /* this and the unit are NULL unless DWARF gave the frame */
	Dwarf_Die *unit;
};

/*
 * Fills in the innermost inlined function first and the real one last, and returns how many there
 * are: 0 if no DWARF covers the address. For a return address, pass one less.
 */
size_t elf_file_source_at(struct elf_file *file, uint64_t address,
			  struct source_frame frames[static SOURCE_FRAMES_MAX]);

/* The compilation unit whose code holds the address, or NULL. */
Dwarf_Die *elf_file_unit_at(struct elf_file *file, uint64_t address);

/* The function, not an inlined one, whose code holds the address; or NULL. Until the next call. */
Dwarf_Die *elf_file_function_at(struct elf_file *file, uint64_t address);

struct declared_function {
	const char *name;
	unsigned line;
};

typedef VEC(struct declared_function) declared_function_list;

/* Appends, on the heap and by line, the unit's top-level functions that the frame's file defines.
 */
void source_frame_list_functions(const struct source_frame *frame,
				 declared_function_list *functions);
