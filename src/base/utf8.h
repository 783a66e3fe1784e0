/* Telling UTF-8 from other bytes. */
#pragma once

#include "base/text.h"

/* The length of the well-formed multibyte character, other than a C1 control, here; or 0. */
size_t utf8_printable_length(const char *bytes, size_t left);

/*
 * For formats that must be UTF-8. Copies one such character, or else writes one byte as U+FFFD and
 * two hexadecimal digits. So different bytes never give the same text. Returns how many it took.
 */
size_t utf8_put_safely(struct text *out, const char *bytes, size_t left);
