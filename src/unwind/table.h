/* Compiles a file's call-frame information into the table that abi/unwind_table.h describes. */
#pragma once

#include "abi/unwind_table.h"
#include "unwind/cfi.h"

/*
 * Appends the table to an empty text. If part of the file is damaged, the result is an error and a
 * table for the rest. The text stays empty for a file with no code that Dowse can unwind.
 */
MUST_USE struct error *unwind_table_build(struct elf_file *file, struct text *table);

/*
 * The same for the one function at an address, which is far quicker. Returns its FDE. NULL means
 * that only the whole table will do there.
 */
const struct cfi_fde *unwind_table_build_function(struct elf_file *file, const struct cfi *cfi,
						  uint64_t address, struct text *table);
