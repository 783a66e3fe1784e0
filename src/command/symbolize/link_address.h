/* From an address in a saved profile to the one that its file's symbols and DWARF use. */
#pragma once

#include "elf/elf_file.h"
#include "output/profile/pprof_file.h"

/* A run of code: where the profile has it, and where the file does. */
struct mapped_range {
	uint64_t mapped, linked, size;
};

typedef VEC(struct mapped_range) mapped_range_list;

/* On the heap. The file may be a debug file, which has headers for its code but not the code. */
mapped_range_list mapped_ranges_of(struct elf_file *file, const struct pprof_mapping *mapping);

/* False if the address is not in the file's code. */
bool link_address(const mapped_range_list *ranges, uint64_t mapped, uint64_t *linked);
