/* The functions of scripts, which have no file of code. The symboliser numbers them. */
#pragma once

#include "symbolize/symbolizer.h"
#include "unwind/runtime/runtime.h"

/* Copies the strings. */
struct frame script_frame(struct symbolizer *symbolizer, const char *language,
			  const struct script_place *place);

void script_frame_name(const struct symbolizer *symbolizer, struct frame frame,
		       struct frame_name *name);

/* These two are for symbolizer_forget(). */
void script_frame_keep(const struct symbolizer *symbolizer, struct frame frame);
void script_function_forget_unkept(struct symbolizer *symbolizer);
