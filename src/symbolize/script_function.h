/* The functions of scripts, which have no file of code. The symboliser numbers them. */
#pragma once

#include "symbolize/symbolizer.h"

/* Copies the strings. `path` may be NULL, and `line` 0. */
struct frame script_frame(struct symbolizer *symbolizer, const char *language, const char *function,
			  const char *path, unsigned line);

void script_frame_name(const struct symbolizer *symbolizer, struct frame frame,
		       struct frame_name *name);
