#pragma once

#include "elf/elf_file.h"

/* Replaces a debug section of a BPF object by a copy with its addresses filled in. libdw cannot. */
MUST_USE struct error *relocate_bpf(struct elf_file *elf, const struct elf_section *section,
				    struct arena *arena, struct reader *contents);
