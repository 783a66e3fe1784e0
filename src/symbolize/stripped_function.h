/* What can be told of the functions that a stripped file has no symbols for. */
#pragma once

#include "arch/decoder.h"
#include "elf/symbols.h"

/*
 * For an address that no symbol holds: its function, as the call-frame information bounds it, or
 * NULL. One that an IFUNC may resolve to has the IFUNC's name, and any other has none.
 */
const struct symbol *stripped_function_at(struct elf_file *file, uint64_t address);

/* The address that an instruction of an IFUNC's resolver puts in a register, or 0. */
uint64_t resolver_address_taken(const struct elf_file *file, const struct instruction *instruction);
