/* The files that the running kernel and its modules were built as. "vmlinux" names the kernel. */
#pragma once

#include "elf/elf_file.h"

bool module_is_loaded(const char *module);

/* Its size is 0 if the module is not loaded, or has no ID. */
struct build_id running_build_id(const char *module);

/* The file with the running build ID, for the caller to close; or NULL. */
struct elf_file *running_kernel_file(const char *module);

/* The file that modprobe would load, for the caller to free; or NULL. */
char *installed_module_path(const char *module);

/* A module's separate debug file, for the caller to close; or NULL. */
struct elf_file *module_debug_file(const char *module, const struct build_id *id);
