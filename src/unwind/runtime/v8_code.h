/* Reads V8's scripts, functions and compiled code. These are members of v8_runtime. */
#pragma once

#include "unwind/runtime/runtime.h"

const void *v8_read_code(const struct sent_code *sent);
void v8_name_frame(const void *code, int64_t position, script_place_list *places);
