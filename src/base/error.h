/*
 * A function that can fail returns `struct error *`: NULL on success, else an error that the
 * caller owns. A message names the place and the cause, with no prefix and no final newline.
 */
#pragma once

#include "base/macros.h"

struct error {
	char *message;
	int code;   /* the errno behind it, or 0 */
	bool usage; /* the command line is at fault: exit status 2 */
};

#define ERROR_RESULT MUST_USE __attribute__((returns_nonnull))

ERROR_RESULT PRINTF_LIKE(1, 2) struct error *error_new(const char *format, ...);
ERROR_RESULT PRINTF_LIKE(1, 2) struct error *error_usage(const char *format, ...);

/* "MESSAGE: strerror(code)" */
ERROR_RESULT PRINTF_LIKE(2, 3) struct error *error_system(int code, const char *format, ...);

/* Puts "CONTEXT: " before the message. Passes NULL through. */
MUST_USE PRINTF_LIKE(2, 3) struct error *error_wrap(struct error *error, const char *format, ...);

/* Accepts NULL. */
void error_free(struct error *error);

/* All stderr output goes here. Control characters become '?', as names may be untrusted. */
PRINTF_LIKE(1, 2) void notice(const char *format, ...);

/* Gives notice of a problem that does not stop the work, and frees it. Accepts NULL. */
void error_report(struct error *error);

/* Returns from the calling function if the call fails. */
#define TRY(call)                                \
	do {                                     \
		struct error *failure_ = (call); \
		if (failure_)                    \
			return failure_;         \
	} while (0)
