/* The static probes that a file lists in .note.stapsdt. */
#pragma once

#include "elf/elf_file.h"

struct usdt_argument {
	uint8_t size;
	bool is_signed;
	const char *operand; /* in the assembler's syntax */
};

struct usdt_note {
	const char *provider, *name;
	uint64_t address;
	uint64_t semaphore; /* its address, or 0 */
	VEC(struct usdt_argument) arguments;
};

typedef VEC(struct usdt_note) usdt_note_list;

/* The list and its strings live as long as the file. After an error it holds the valid notes. */
MUST_USE struct error *usdt_notes_read(struct elf_file *file, usdt_note_list *notes);
