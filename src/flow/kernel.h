/* A code_module for each module of the running kernel. Code is read live, as it is patched. */
#pragma once

#include "elf/kallsyms.h"
#include "flow/code_module.h"

struct kernel_code;

typedef VEC(struct code_module *) code_module_list;

/* Opens nothing. `kallsyms` must outlive it. */
struct kernel_code *kernel_code_create(struct kallsyms *kallsyms);
void kernel_code_destroy(struct kernel_code *kernel);
DEFINE_CLEANUP(struct kernel_code *, kernel_code_destroy)

/*
 * Takes debug information from a vmlinux or a module, whose very build must be running. A module
 * that is not loaded at all comes to be awaited.
 */
MUST_USE struct error *kernel_code_add_object(struct kernel_code *kernel, const char *path);

/* The kernel itself first, and then its modules. They and the list belong to `kernel`. */
MUST_USE struct error *kernel_code_modules(struct kernel_code *kernel,
					   const code_module_list **modules);

/* The code of the loaded module, or the kernel, that a file was built as; or NULL. */
struct code_module *kernel_code_module_of(struct kernel_code *kernel, const struct elf_file *file);

/* Brings that list up to date, if kallsyms has been read again since. */
MUST_USE struct error *kernel_code_refresh(struct kernel_code *kernel);

/* The function that holds an address, among the modules that have been listed; or NULL. */
const struct code_function *kernel_code_function_at(struct kernel_code *kernel, uint64_t address);
const struct code_function *kernel_code_function_named(struct kernel_code *kernel,
						       const char *name);

/* Awaits the installed module of that name, unless it is loaded. NULL unless it is awaited now. */
struct code_module *kernel_code_await(struct kernel_code *kernel, const char *name);
const code_module_list *kernel_code_awaited(const struct kernel_code *kernel);

/* The awaited module whose last load held the address, or NULL. */
struct code_module *kernel_code_awaited_at(const struct kernel_code *kernel, uint64_t address,
					   uint64_t *in_file);
