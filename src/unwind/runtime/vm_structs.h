/* The tables in which HotSpot describes its own classes, for debuggers: see its vmStructs.hpp. */
#pragma once

#include "base/map.h"
#include "elf/elf_file.h"

/* A zeroed one is empty. */
struct vm_structs {
	struct map values; /* by "Class::_member", or by "Class" for its size */
	struct arena arena;
};

/* Reads them from libjvm.so, which must be for x86-64. What cannot be read is left out. */
void vm_structs_read(struct elf_file *file, struct vm_structs *structs);
void vm_structs_free(struct vm_structs *structs);

/* A member's offset, a static member's address, or a class's size. False if it is not described. */
bool vm_structs_find(const struct vm_structs *structs, const char *name, uint64_t *value);
