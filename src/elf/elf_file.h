/*
 * An ELF file of any class, byte order and machine.
 *
 * Any user can put a file in a root tracer's way, so nothing in it is trusted, and it is read,
 * never mapped: truncation gives an error instead of SIGBUS. Each part is read on first need and
 * lives until the file is closed. A file is for one thread at a time.
 *
 * An "address" is a link-time one. The sections of a relocatable file (a kernel module, a .o) are
 * given distinct addresses, code first and from 0, which its symbols and DWARF then use too.
 */
#pragma once

#include <gelf.h>

#include "base/error.h"
#include "base/reader.h"
#include "base/text.h"
#include "base/vec.h"
#include "process/process.h"

#define BUILD_ID_MAX 64

struct build_id {
	uint8_t size; /* 0 if there is none */
	uint8_t bytes[BUILD_ID_MAX];
};

struct elf_section {
	const char *name;
	unsigned index;
	uint32_t type, link, info;
	uint64_t flags, address, offset, size;
};

struct elf_segment {
	uint32_t type, flags;
	uint64_t address, offset, file_size, memory_size, alignment;
};

struct elf_file {
	const char *path;
	int fd; /* -1 for a file in memory */
	/* Whose file it is, and so who opens each path that it names. NULL if it is our own. */
	struct process *process;
	Elf *elf;
	uint64_t size;
	uint16_t type, machine; /* ET_*, EM_* */
	uint8_t address_size;   /* 4 or 8 */
	bool big_endian;
	uint64_t entry;
	VEC(struct elf_section) sections; /* by index, so the first is the null section */
	VEC(struct elf_segment) segments;
	struct build_id build_id;

	/* The rest is private to this folder. */
	struct arena arena;
	struct text image;
	struct debug_info *debug_info;
	struct symbol_table *symbols;
	struct go_table *go_table;
	struct go_runtime *go_runtime;
	struct source_index *source_index;
	struct stripped_function_index *stripped_functions;
};

/* The file may be compressed with xz, zstd or gzip. Its owner stands in for its process. */
MUST_USE struct error *elf_file_open(const char *path, struct elf_file **file);

/* Takes over `fd`, even on failure. `path` is for messages, and to look for a debug file. */
MUST_USE struct error *elf_file_adopt(int fd, const char *path, struct elf_file **file);

/* The same for a file that a process has mapped or named. It takes a reference to the process. */
MUST_USE struct error *elf_file_adopt_from(struct process *process, int fd, const char *path,
					   struct elf_file **file);

/* Takes over the contents of `image`, even on failure. */
MUST_USE struct error *elf_file_from_memory(struct text *image, const char *name,
					    struct elf_file **file);

/* Accepts NULL. */
void elf_file_close(struct elf_file *file);
DEFINE_CLEANUP(struct elf_file *, elf_file_close)
#define AUTO_ELF_FILE CLEANUP(elf_file_close_at)

/* Whether it is vmlinux or a module, or the debug file of one. */
bool elf_file_is_kernel(const struct elf_file *file);

/* Each gives the first that fits, or NULL. */
const struct elf_section *elf_file_section(const struct elf_file *file, const char *name);
const struct elf_section *elf_file_section_of_type(const struct elf_file *file, uint32_t type);
const struct elf_section *elf_file_section_at(const struct elf_file *file, uint64_t address);
const struct elf_segment *elf_file_segment(const struct elf_file *file, uint32_t type);

/* The contents of a section, decompressed. SHT_NOBITS gives an empty reader. */
MUST_USE struct error *elf_file_read_section(struct elf_file *file,
					     const struct elf_section *section,
					     struct reader *contents);

/* The same for contents that need only last as long as an arena, and not as the file. */
MUST_USE struct error *elf_file_read_section_into(struct elf_file *file,
						  const struct elf_section *section,
						  struct arena *arena, struct reader *contents);

/* Each call makes a new copy, which lasts as long as the file. */
MUST_USE struct error *elf_file_read(struct elf_file *file, uint64_t offset, uint64_t size,
				     struct reader *contents);
MUST_USE struct error *elf_file_read_address(struct elf_file *file, uint64_t address, uint64_t size,
					     struct reader *contents);

/* Reads into the caller's buffer. */
MUST_USE struct error *elf_file_copy(const struct elf_file *file, uint64_t offset, void *buffer,
				     size_t size);
MUST_USE struct error *elf_file_copy_address(const struct elf_file *file, uint64_t address,
					     void *buffer, size_t size);

/* Refuses a part that takes far more memory than disk. Each function above does this by itself. */
MUST_USE struct error *elf_file_check_holes(const struct elf_file *file, uint64_t offset,
					    uint64_t size);

/* The CRC-32 of the whole file. False if it cannot be read, or is larger than `limit`. */
bool elf_file_checksum(const struct elf_file *file, uint64_t limit, uint32_t *checksum);

/* Each returns false for a location that is not both file-backed and loaded. */
bool elf_file_offset_of(const struct elf_file *file, uint64_t address, uint64_t *offset);
bool elf_file_address_of(const struct elf_file *file, uint64_t offset, uint64_t *address);

struct elf_note {
	const char *owner;
	uint32_t type;
	struct reader contents;
};

/* Steps through a note section or segment. Check `notes->failed` after the last. */
bool elf_note_next(struct reader *notes, unsigned alignment, struct elf_note *note);

/* Looks through notes, such as those of /sys/kernel/notes. */
bool build_id_find(struct reader notes, unsigned alignment, struct build_id *id);
bool build_id_equal(const struct build_id *a, const struct build_id *b);
const char *build_id_hex(const struct build_id *id, char buffer[static 2 * BUILD_ID_MAX + 1]);

/* The reverse of build_id_hex(), in either case. False for "", and for other kinds of ID. */
bool build_id_parse(const char *hex, struct build_id *id);
