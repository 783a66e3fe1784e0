/*
 * Go's runtime needs a table of the program's functions, the pclntab, so stripping leaves that in.
 * Only the table of Go 1.18 and later is read.
 */
#pragma once

#include "elf/symbols.h"

struct go_function {
	struct symbol symbol;
	uint32_t arguments_size; /* of its arguments, results and spill slots on the stack */
	uint32_t argument_info;  /* where its FUNCDATA_ArgInfo lies, or GO_NO_FUNCDATA */
	uint8_t id;              /* its funcID: 0 unless the runtime treats it specially */
	bool is_assembly;
	bool is_foreign; /* C that Go's own linker has linked in */
};

#define GO_NO_FUNCDATA UINT32_MAX

typedef void go_function_fn(void *context, const struct go_function *function);

/* Whether Go's linker had a part in the file, whatever its version. */
bool elf_file_is_go(const struct elf_file *file);

/* Hands over each function. A file with no table has none. */
MUST_USE struct error *go_functions_read(struct elf_file *file, go_function_fn *visit,
					 void *context);

/* False unless the table has a function that starts there. */
bool go_function_at(struct elf_file *file, uint64_t address, struct go_function *function);
