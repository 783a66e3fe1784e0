/* A script's text, made the same whichever editor or system saved it. */
#pragma once

#include "options/options.h"

struct source {
	const char *name;
	const char *text; /* UTF-8 with plain newlines, one of which stands before the start */
	bool is_file;
	bool is_library;
};

MUST_USE struct error *source_from_bytes(struct arena *arena, const char *name, const char *bytes,
					 size_t size, struct source *source);

/* "-" is standard input. */
MUST_USE struct error *source_from_file(struct arena *arena, const char *path,
					struct source *source);

/* Replaces the text with what the system's cpp makes of it. cpp prints its own complaints. */
MUST_USE struct error *source_preprocess(struct arena *arena, const struct options *options,
					 struct source *source);
