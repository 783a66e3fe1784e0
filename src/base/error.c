#include "base/error.h"

#include <stdio.h>

#include "base/escape.h"

/* Takes the message out of `text`. */
static struct error *error_from(struct text *text, int code, bool usage)
{
	struct error *error = xcalloc(1, sizeof(*error));

	*error = (struct error){ .message = text_take(text), .code = code, .usage = usage };
	return error;
}

#define FORMAT_INTO(text, format)                 \
	do {                                      \
		va_list args;                     \
		va_start(args, format);           \
		text_vprintf(text, format, args); \
		va_end(args);                     \
	} while (0)

struct error *error_new(const char *format, ...)
{
	struct text text = { 0 };

	FORMAT_INTO(&text, format);
	return error_from(&text, 0, false);
}

struct error *error_usage(const char *format, ...)
{
	struct text text = { 0 };

	FORMAT_INTO(&text, format);
	return error_from(&text, 0, true);
}

struct error *error_system(int code, const char *format, ...)
{
	struct text text = { 0 };

	FORMAT_INTO(&text, format);
	text_printf(&text, ": %s", strerror(code));
	return error_from(&text, code, false);
}

struct error *error_wrap(struct error *error, const char *format, ...)
{
	struct text text = { 0 };

	if (!error)
		return NULL;
	FORMAT_INTO(&text, format);
	text_printf(&text, ": %s", error->message);
	free(error->message);
	error->message = text_take(&text);
	return error;
}

void error_free(struct error *error)
{
	if (error)
		free(error->message);
	free(error);
}

void notice(const char *format, ...)
{
	CLEANUP(text_free) struct text message = { 0 };
	CLEANUP(text_free) struct text safe = { 0 };

	FORMAT_INTO(&message, format);
	escape_for_terminal(&safe, message.bytes, message.length);
	fprintf(stderr, "dowse: %s\n", text_string(&safe));
}

void error_report(struct error *error)
{
	if (error)
		notice("%s", error->message);
	error_free(error);
}
