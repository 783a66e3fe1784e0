/*
 * The DWARF sections of one ELF file, and the headers of its units. Once open, a file may be shared
 * between threads.
 *
 * The converter has a reader of its own because libdw's is for one thread, holds all sections in
 * memory, searches a DIE anew for each attribute, and does not say where a fault lies.
 */
#pragma once

#include "base/map.h"
#include "elf/elf_file.h"

enum section_kind {
	SECTION_ABBREV,
	SECTION_STR,
	SECTION_LINE_STR,
	SECTION_STR_OFFSETS,
	SECTION_ADDR,
	SECTION_RANGES,
	SECTION_RNGLISTS,
	SECTION_CU_INDEX,
	SECTION_TU_INDEX,
	SECTION_SUP,
	SECTION_KINDS,
};

struct dwarf_section {
	struct dwarf_file *file;
	const char *name;
	struct reader contents; /* `bytes` is NULL while a section of units is only on disk */
	uint64_t file_offset;
	size_t first_unit, unit_count;
};

struct unit_header {
	struct dwarf_section *section;
	uint64_t offset;         /* in the section */
	uint32_t size;           /* with the header */
	uint32_t root, type_die; /* as all DIEs are known: by their offset in the unit */
	uint8_t version, kind /* DW_UT_* */, offset_size, address_size;
	uint64_t signature; /* of a type unit, or the ID of a split one */
	uint64_t abbrev_offset;
	uint64_t strings_offset, ranges_offset; /* its share of a package's sections */
	bool reached;                           /* a type unit that has been referred to; atomic */
};

struct dwarf_file {
	struct elf_file *elf;
	struct dwarf_section sections[SECTION_KINDS];
	struct dwarf_section *info; /* the section that references by offset point into */
	VEC(struct unit_header) units;
	struct map by_signature;
	struct dwarf_file *supplement; /* made by dwz */
	struct dwarf_file *package;    /* FILE.dwp */
	bool owns_elf, is_split;
	struct arena arena;
};

/* Finds the DWARF of `elf`, which must outlive it. The error's code is ENODATA if there is none. */
MUST_USE struct error *dwarf_file_open(struct elf_file *elf, struct dwarf_file **file);

/* Opens the .dwo file that a skeleton unit of `file` names. */
MUST_USE struct error *dwarf_file_open_split(const struct dwarf_file *file, const char *directory,
					     const char *name, struct dwarf_file **split);

/* Accepts NULL. */
void dwarf_file_close(struct dwarf_file *file);
DEFINE_CLEANUP(struct dwarf_file *, dwarf_file_close)

/* The bytes of a unit, which may be read into `arena`. */
MUST_USE struct error *unit_header_read(const struct unit_header *header, struct arena *arena,
					struct reader *contents);

/* The unit that holds an offset of .debug_info, or NULL. */
struct unit_header *dwarf_file_unit_at(const struct dwarf_file *file, uint64_t offset);
struct unit_header *dwarf_file_unit_signed(const struct dwarf_file *file, uint64_t signature);

/* "FILE: SECTION+0xOFFSET: MESSAGE" */
ERROR_RESULT PRINTF_LIKE(3, 4) struct error *dwarf_fault(const struct dwarf_section *section,
							 uint64_t offset, const char *format, ...);
