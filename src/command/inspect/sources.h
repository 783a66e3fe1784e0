/* The source files that debug information names, as far as they still match the build. */
#pragma once

#include "base/map.h"
#include "elf/source.h"

struct source_file {
	VEC(const char *) lines;  /* without the blanks around them */
	size_t trusted_lines;     /* from there on, the code has moved since the build */
	bool is_newer;            /* than the build, so any line may have changed in place */
	struct source_code *code; /* for why/source_test.c to keep its own form of the text in */
};

/* Each file is read once. A zeroed one is ready. */
struct source_cache {
	VEC(const char *) folders; /* to look in too; on the heap */
	struct map files;
	struct arena arena;
};

MUST_USE struct error *sources_add_folder(struct source_cache *sources, const char *folder);
void sources_free(struct source_cache *sources);

/* NULL unless the frame's process can read it, and the frame's line is trusted. */
struct source_file *sources_file(struct source_cache *sources, const struct source_frame *frame);
const char *sources_line(struct source_cache *sources, const struct source_frame *frame);
