/* The files that the running kernel and its modules were built as. "vmlinux" names the kernel. */
#pragma once

#include "elf/elf_file.h"

/* Its size is 0 if the module is not loaded, or has no ID. */
struct build_id running_build_id(const char *module);

/* The file with the running build ID, for the caller to close; or NULL. */
struct elf_file *running_kernel_file(const char *module);
