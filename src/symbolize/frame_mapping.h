/*
 * Where a frame lies, in terms that another machine can use: a file, its build ID and an address.
 *
 * Each file is described as if it were loaded where it was linked. One place then has one address
 * in every process and on every host, addr2line takes it as it is, and nobody learns from it where
 * the kernel really is. The running kernel does not tell where it was linked, so it is put where
 * x86-64 links it. A kernel module has its .text at 0.
 */
#pragma once

#include "symbolize/symbolizer.h"

/* The name of the kernel's mapping, as pprof has it. The symbol at its start follows. */
#define KERNEL_MAPPING "[kernel.kallsyms]"

enum mapping_layout {
	LAYOUT_NONE,   /* a script, generated code, or an address in no file */
	LAYOUT_LINKED, /* addresses are those of the file */
	LAYOUT_FILE,   /* the file could not be read, so addresses are offsets in it */
};

/* Its path lasts as long as the frame's module. */
struct frame_mapping {
	enum mapping_layout layout;
	const char *path; /* NULL if the frame has no module */
	struct build_id build_id;
	uint64_t start, limit, offset; /* the addresses, and the first one's offset in the file */
	uint64_t address;              /* for a return address, one less: inside the call */
};

/* What has been read about the kernel. A zeroed one is ready. */
struct kernel_mappings {
	struct map known;
	struct arena arena;
};

void kernel_mappings_free(struct kernel_mappings *kernel);

/* `name` is what symbolize() gave for the frame. */
struct frame_mapping frame_mapping(struct symbolizer *symbolizer, struct kernel_mappings *kernel,
				   struct frame frame, const struct frame_name *name);
