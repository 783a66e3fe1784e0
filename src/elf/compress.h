/* xz, zstd and gzip, as kernel modules and .gnu_debugdata use them. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* Whether the bytes begin as one of the three formats does. */
bool is_compressed(const void *bytes, size_t size);

/* Appends to `output`, and fails as soon as that passes `limit` bytes. */
MUST_USE struct error *decompress(const void *bytes, size_t size, size_t limit,
				  struct text *output);

/* Appends to `output`. The input must be under 2 GiB. */
void compress_gzip(const void *bytes, size_t size, struct text *output);
