#include "base/error.h"

#include <stdio.h>

#include "base/text.h"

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

/* A message may quote a name that any user chose, and that must not steer the terminal. */
static void disarm(unsigned char *at)
{
	for (; *at; at++) {
		if (at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0)
			at[0] = at[1] = '?';
		else if ((*at < ' ' && *at != '\n' && *at != '\t') || *at == 0x7f)
			*at = '?';
	}
}

void error_report(struct error *error)
{
	if (!error)
		return;
	disarm((unsigned char *)error->message);
	fprintf(stderr, "dowse: %s\n", error->message);
	error_free(error);
}
