/*
 * The types of a traced program or library, converted from its DWARF as they are asked for. Their
 * pointers lead into user memory. A file must stay open for as long as the store is used.
 */
#pragma once

#include "elf/source.h"
#include "types/type.h"

struct symbol;

struct program_function {
	const struct type *type;
	bool is_c, is_external;
};

/* Fails if the DWARF is missing, or does not describe the function as it was compiled. */
MUST_USE struct error *program_function(struct type_store *store, struct elf_file *file,
					const struct symbol *symbol,
					struct program_function *function);

/*
 * Finds "struct point" or "point_t", first in the unit of the function at `near` if that is not 0.
 * *type is NULL if it is absent. The error's code is ENODATA if the file has no DWARF.
 */
MUST_USE struct error *program_find_type(struct type_store *store, struct elf_file *file,
					 const char *name, uint64_t near, const struct type **type);

/* The type at a DIE. The file may be the kernel's too, so `space` says where its pointers lead. */
MUST_USE struct error *program_type_at(struct type_store *store, struct elf_file *file,
				       Dwarf_Die *die, enum address_space space,
				       const struct type **type);

/* Whether program_find_type() gave this type, or the one that it points to or is an array of. */
bool type_is_of_program(const struct type_store *store, const struct type *type);
