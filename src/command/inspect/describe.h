/* Instructions and source lines as text. Nothing here is escaped. */
#pragma once

#include "flow/scope.h"
#include "symbolize/symbolizer.h"

/* Source files, each read once. A zeroed one is ready. */
struct source_cache {
	VEC(const char *) folders; /* to look in too; on the heap */
	struct map files;
	struct arena arena;
};

MUST_USE struct error *sources_add_folder(struct source_cache *sources, const char *folder);
void sources_free(struct source_cache *sources);

/* The line without the blanks around it, or NULL if the frame's process could not read it. */
const char *sources_line(struct source_cache *sources, const struct source_frame *frame);

/* "drv.c:212" */
void describe_position(struct text *out, const struct source_frame *frame);

/* The instruction's bytes as they are in the file, without the relocations that Dowse applied. */
const uint8_t *stored_bytes(const struct insn_ref *insn);

/* The assembly, with names for its target and for the data that it uses. */
void describe_instruction(struct text *out, const struct insn_ref *insn);

/* Only its first word. */
void describe_mnemonic(struct text *out, const struct insn_ref *insn);

/* Writes the text to standard output, escaped for a terminal, and empties it. */
void print_escaped(struct text *out);
