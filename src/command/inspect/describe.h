/* Instructions and their positions as text. Nothing here is escaped. */
#pragma once

#include "command/inspect/sources.h"
#include "flow/scope.h"
#include "symbolize/symbolizer.h"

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
