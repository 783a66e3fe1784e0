/* Reads a CPython code object's names and line table. These are members of cpython_runtime. */
#pragma once

#include "unwind/runtime/runtime.h"

const void *cpython_read_code(const struct sent_code *sent);
void cpython_name_frame(const void *code, int64_t position, script_place_list *places);
