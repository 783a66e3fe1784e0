/* The global and static variables of an ELF file, by name. */
#pragma once

#include <elfutils/libdw.h>

#include "elf/elf_file.h"

enum variable_place {
	PLACE_NONE, /* optimised out */
	PLACE_MEMORY,
	PLACE_CONSTANT,
	PLACE_THREAD,
};

struct elf_variable {
	enum variable_place place;
	uint64_t value; /* its address, or the constant */
	uint64_t size;  /* of its symbol, if it was found by that */
	bool is_external;
	Dwarf_Die die;   /* `addr` is NULL if no DWARF describes it */
	Dwarf_Die scope; /* its compilation unit or function, likewise */
};

typedef VEC(struct elf_variable) elf_variable_list;

/*
 * Appends each distinct variable of this name. A C++ name lacks its namespaces, and a Go name its
 * "main.". Those inside functions count only if there is no other.
 */
void elf_file_variables(struct elf_file *file, const char *name, struct arena *arena,
			elf_variable_list *variables);

/* Whether the dynamic symbol table defines a variable of this name, and its address if so. */
bool elf_file_exports_variable(const struct elf_file *file, const char *name, uint64_t *address);

/* dwarf_attr() for an attribute that holds a location. */
bool die_location_attribute(Dwarf_Die *die, unsigned name, Dwarf_Attribute *attribute);
