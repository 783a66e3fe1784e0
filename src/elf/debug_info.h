/* Finds what was stripped from an ELF file. Every result belongs to that file. */
#pragma once

#include <elfutils/libdw.h>

#include "elf/elf_file.h"

/*
 * The separate debug file, or NULL. It is sought by build ID, by .gnu_debuglink and by path under
 * /usr/lib/debug, and must have the same build ID or, for want of one, the right checksum. A path
 * that the file chose is opened as its process would open it.
 */
struct elf_file *elf_file_debug_file(struct elf_file *file);

/* Makes `path` the separate debug file if it has the same build ID. Call it before all else. */
bool elf_file_offer_debug_file(struct elf_file *file, const char *path);

/* Finds a debug file by build ID alone, as for the running kernel. The caller owns the result. */
struct elf_file *debug_file_by_build_id(const struct build_id *id);

/* The small symbol file inside .gnu_debugdata, or NULL. */
struct elf_file *elf_file_mini_debug_file(struct elf_file *file);

/*
 * DWARF from the file itself, from its debug file or, if DEBUGINFOD_URLS is set, from a server.
 * It is relocated, and joined to its dwz supplement. The error's code is ENODATA if there is none.
 */
MUST_USE struct error *elf_file_dwarf(struct elf_file *file, Dwarf **dwarf);

/* Whether the DWARF is in the file itself. */
bool elf_file_holds_dwarf(const struct elf_file *file);

/* The build ID of the dwz supplement that the file's DWARF needs. Its size is 0 if none. */
struct build_id elf_file_supplement_id(struct elf_file *holder);

/* Takes over a supplement that was found elsewhere, or NULL. Call it before the DWARF is read. */
void elf_file_set_supplement(struct elf_file *holder, struct elf_file *supplement);

/* The steps of elf_file_dwarf(), for other DWARF readers. *supplement is NULL if not needed. */
MUST_USE struct error *elf_file_dwarf_holder(struct elf_file *file, struct elf_file **holder);
MUST_USE struct error *elf_file_supplement(struct elf_file *holder, struct elf_file **supplement);

/* For elf_file_close(). */
void debug_info_close(struct debug_info *info);
