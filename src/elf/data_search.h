/* Finding a runtime's own tables in a file's data, where no symbol names them. */
#pragma once

#include "elf/elf_file.h"

enum {
	MAX_DATA_MATCHES = 32
};

/* Addresses. Any beyond the limit are left out. */
struct data_matches {
	uint64_t items[MAX_DATA_MATCHES];
	size_t count;
};

/* Where the loaded data sections hold these bytes. */
struct data_matches elf_file_find_bytes(struct elf_file *file, const void *bytes, size_t size);

/* Where they hold a pointer to an address, or get one from a relocation. */
struct data_matches elf_file_find_pointers(struct elf_file *file, uint64_t target);

/* The word at an address once it is relocated, or 0 if there is none. */
uint64_t elf_file_word_at(struct elf_file *file, uint64_t address);

/* The same for a run of words. */
void elf_file_read_words(struct elf_file *file, uint64_t address, uint64_t *words, size_t count);
