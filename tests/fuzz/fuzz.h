/* A fuzz target is one file that defines this. scripts/fuzz links it with libFuzzer, and the tests
 * with replay.c. */
#pragma once

#include <sys/mman.h>

#include "base/file.h"
#include "elf/elf_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* NULL unless the input is an ELF file. */
static inline struct elf_file *input_as_elf(const uint8_t *data, size_t size)
{
	struct elf_file *file = NULL;
	struct text image = { 0 };

	text_append(&image, data, size);
	error_free(elf_file_from_memory(&image, "input", &file));
	return file;
}

static inline int input_as_descriptor(const uint8_t *data, size_t size)
{
	int fd = memfd_create("input", MFD_CLOEXEC);

	if (fd < 0 || file_write_all(fd, data, size))
		abort();
	return fd;
}
