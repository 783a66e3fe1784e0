/* UTF-8 validation and escaping. */
#pragma once

#include "base/text.h"

/* The length of the valid multibyte character at `bytes`; 0 if it is invalid or a C1 control. */
size_t utf8_printable_length(const char *bytes, size_t left);

/*
 * For formats that must be UTF-8. Copies one such character, or else writes one byte as U+FFFD and
 * two hexadecimal digits. So different bytes never give the same text. Returns how many it took.
 */
size_t utf8_put_safely(struct text *out, const char *bytes, size_t left);
