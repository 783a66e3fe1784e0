/*
 * Writes types as a C header in which every size and offset is what it was.
 *
 * Two things are added. A name that is taken gets "___" and a number, which BPF's CO-RE ignores.
 * Padding is made of unnamed bit-fields, but a long run of it is a member with FILLER_PREFIX.
 */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "types/btf/fields.h"

#define FILLER_PREFIX "__dowse_filler_"

/*
 * `btf` must be valid. Of a base, it takes what the rest needs. Unless ALIGNMENT_TAGs tell all, a
 * large hole is taken for a sign of alignment.
 */
MUST_USE struct error *btf_header(const struct btf *btf, bool knows_alignments, struct text *out);
