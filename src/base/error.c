#include "base/error.h"

#include <stdio.h>

#include "base/utf8.h"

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

	FORMAT_INTO(&message, format);
	for (char *at = text_string(&message), *end = at + message.length; at < end;) {
		bool is_plain = (*at >= ' ' && *at <= '~') || *at == '\n' || *at == '\t';
		size_t safe = is_plain ? 1 : utf8_printable_length(at, end - at);

		if (!safe)
			*at = '?';
		at += MAX(safe, 1);
	}
	fprintf(stderr, "dowse: %s\n", message.bytes);
}

void error_report(struct error *error)
{
	if (error)
		notice("%s", error->message);
	error_free(error);
}
