/* Compiles a file's call-frame information into the table that abi/unwind_table.h describes. */
#pragma once

#include "abi/unwind_table.h"
#include "elf/elf_file.h"

/*
 * Appends the table to an empty text. If part of the file is damaged, the result is an error and a
 * table for the rest. The text stays empty for a file with no code that Dowse can unwind.
 */
MUST_USE struct error *unwind_table_build(struct elf_file *file, struct text *table);
