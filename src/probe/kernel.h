/* What the kernel's providers share. */
#pragma once

#include "elf/kallsyms.h"
#include "probe/probe.h"

#define KERNEL_MODULE_NAME "vmlinux"

/* The catalog's one copy of the kernel's symbols. */
NEVER_NULL struct kallsyms *kernel_symbols(struct catalog *catalog);

/* Counts from 1, and rises whenever lists of the kernel's probes must be read again. */
unsigned kernel_generation(struct catalog *catalog);

/* Notes that a module which is loaded later could bring probes that are wanted. */
void kernel_expect_modules(struct catalog *catalog);
bool kernel_expects_modules(struct catalog *catalog);

/* Whether one has finished loading since the last call. If so, the generation rises. */
bool kernel_has_new_modules(struct catalog *catalog);

/* Whether the kernel's own BTF has this name. False if it cannot be read. */
bool kernel_btf_has(struct catalog *catalog, uint32_t btf_kind, const char *name);

/* Passes a provider's error on only if the description named a provider: `-l` lists the rest. */
MUST_USE struct error *kernel_error_if_named(const struct probe_name *pattern, struct error *error);

/* The type of an argument that is passed in one word: a small struct comes as an integer. */
const struct type *kernel_word_type(const struct type *type);

/* Narrows a word's location to the bytes that a value of this type fills. */
struct location location_of_type(struct location word, const struct type *type);

/* Where the calling convention puts word number `slot`, at a function's first instruction. */
struct location kernel_argument_location(size_t slot);

/* Whether one link can probe any number of functions, as with CONFIG_FPROBE. */
bool kprobes_attach_in_bulk(struct catalog *catalog);
