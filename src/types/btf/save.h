/* Writes BTF. A file is replaced in one step, or left as it was. */
#pragma once

#include "elf/elf_file.h"
#include "types/btf/fields.h"

/* "-" is standard output. */
MUST_USE struct error *btf_save_raw(const struct btf *btf, const char *path);

/* Whether btf_save_in_elf() can work, to be known before the conversion. */
MUST_USE struct error *btf_check_room(const struct elf_file *elf);

/* Adds or replaces the .BTF section, and .BTF.base if `distilled_base` is not NULL. */
MUST_USE struct error *btf_save_in_elf(const struct btf *btf, const struct btf *distilled_base,
				       const struct elf_file *elf);
