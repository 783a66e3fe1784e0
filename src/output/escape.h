/* Keeps text from the traced system from acting on whoever shows it. */
#pragma once

#include "base/text.h"

/* Escapes invalid UTF-8, and every control character but newline and tab. */
void escape_for_terminal(struct text *out, const char *bytes, size_t length);

/* Escapes as a C literal would: quotes, backslashes and everything but printable ASCII. */
void escape_as_literal(struct text *out, const char *bytes, size_t length);
