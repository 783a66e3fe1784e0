/*
 * A kernel module that is yet to be loaded. Nothing can hold its init back until probes are in, so
 * they are planned from its file, and the kernel plants them as it loads it. Its addresses are
 * those of the file. Each load then says where its sections went.
 */
#pragma once

#include <sys/stat.h>

#include "flow/code_module.h"

struct awaited_section {
	const struct elf_section *section;
	unsigned anchor;        /* the index, in .symtab, of a function in it */
	uint64_t anchor_offset; /* in the section */
	uint64_t base;          /* at the last load; 0 before the first */
};

struct awaited_module {
	struct code_module module;
	struct elf_file *file, *debug_file;
	struct code_module *of_file;
	VEC(struct awaited_section) sections; /* those with functions */
	size_t symbol_count;                  /* in .symtab */
	bool pads_with_zeros;                 /* the kernel does, up to a page that is not mapped */
	struct stat as_read;                  /* the file's */
	bool is_unloaded;                     /* since its last load */
	bool is_watched;                      /* for its loads */
};

/* The name that the kernel gives a module's file, in the file's memory; or NULL if it is none. */
const char *module_file_name(struct elf_file *file);

/* Takes over the file, even on failure. Fails unless it was built for the running kernel. */
MUST_USE struct error *awaited_module_create(struct elf_file *file, bool pads_with_zeros,
					     struct awaited_module **awaited);

/* Another module has been loaded, and may have got the memory that this one has given up. */
void awaited_module_give_way(struct awaited_module *awaited);

bool awaited_module_file_has_changed(const struct awaited_module *awaited);

/* Translates an address of the last load. */
bool awaited_module_address(const struct awaited_module *awaited, uint64_t loaded,
			    uint64_t *in_file);

/* NULL for any other module. */
static inline struct awaited_module *awaited_module_of(struct code_module *module)
{
	return module->is_awaited ? CONTAINER_OF(module, struct awaited_module, module) : NULL;
}
