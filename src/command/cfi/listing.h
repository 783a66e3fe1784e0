/* A function's call-frame instructions and the table that they make, as text. */
#pragma once

#include "unwind/cfi.h"

MUST_USE struct error *cfi_listing(struct text *out, const struct cfi_fde *fde, const char *name);

/* The table alone, as one line. */
MUST_USE struct error *cfi_listing_json(struct text *out, const struct cfi_fde *fde,
					const char *name);
