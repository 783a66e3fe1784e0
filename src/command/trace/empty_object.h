/* An object file that adds nothing to a program, for builds that link the output of `dtrace -G`. */
#pragma once

#include "elf/elf_file.h"

/*
 * It is for the same machine as `model`, and has the same properties: a linker drops protections
 * such as CET unless every object claims them.
 */
MUST_USE struct error *empty_object_write(struct elf_file *model, struct text *object);
