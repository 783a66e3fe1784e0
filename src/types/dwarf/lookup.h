/* Converts one function or type and its dependencies, scanning units only until it is found. */
#pragma once

#include "elf/source.h"
#include "types/btf/fields.h"

struct dwarf_lookup;

struct converted_type {
	struct btf *btf; /* the caller's; NULL if nothing was found */
	uint32_t id;
	bool is_c;
};

/* `elf` must outlive it. The error's code is ENODATA if the file has no DWARF. */
MUST_USE struct error *dwarf_lookup_open(struct elf_file *elf, struct dwarf_lookup **lookup);

/* Accepts NULL. */
void dwarf_lookup_close(struct dwarf_lookup *lookup);

/* The FUNC that begins at an address. */
MUST_USE struct error *dwarf_lookup_function(struct dwarf_lookup *lookup, uint64_t address,
					     struct converted_type *function);

/*
 * The definition of "struct point" or "point_t", or the enum that has "enumerator RED". A C++ name
 * may lack its scopes, and its keyword. Of several, it takes the one in the unit of the function at
 * `near`, if that is not 0.
 */
MUST_USE struct error *dwarf_lookup_type(struct dwarf_lookup *lookup, const char *name,
					 uint64_t near, struct converted_type *type);

/* The type that libdw has found at `die`, in the same file. */
MUST_USE struct error *dwarf_lookup_die(struct dwarf_lookup *lookup, Dwarf_Die *die,
					struct converted_type *type);
