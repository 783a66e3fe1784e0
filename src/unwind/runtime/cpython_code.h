/* Reads a CPython code object's names and line table. These are members of cpython_runtime. */
#pragma once

#include "unwind/runtime/runtime.h"

void cpython_read_code(const struct runtime_instance *instance, const struct sent_code *sent,
		       struct arena *arena, struct script_code *code);

unsigned cpython_line_at(const struct runtime_instance *instance, const struct script_code *code,
			 int64_t position);
