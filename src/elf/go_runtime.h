/* What a Go program's own tables say about its runtime, so that no list of versions is needed. */
#pragma once

#include "elf/go_functions.h"

struct go_runtime {
	bool is_known; /* its table of functions can be read */

	/* The funcID of the wrappers between Go's two conventions; 0 if it has only ABI0. */
	uint8_t wrapper_id;

	/* The rest is private. */
	bool sought_goid, sought_funcdata;
	uint64_t goid_offset, funcdata;
};

NEVER_NULL struct go_runtime *elf_file_go_runtime(struct elf_file *file);

/* Where runtime.g holds a goroutine's number, or 0 if that cannot be found. */
uint64_t go_goid_offset(struct elf_file *file);

/*
 * How many parameters a traceback would show, a receiver and those with no name included. False if
 * that is not known: the list stops after ten words.
 */
bool go_count_parameters(struct elf_file *file, const struct go_function *function, size_t *count);
