#include "lang/diagnostic.h"

#include "base/text.h"

enum {
	/* How much of a long line is shown on each side of the caret. */
	EXCERPT_REACH = 72,
	LONGEST_MESSAGE = 600,
	MOST_WARNINGS = 20,
};

static bool continues_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

size_t utf8_decode(const char *text, uint32_t *character)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	uint8_t first = text[0];
	size_t length = first < 0x80 ? 1 : (first >= 0xc0) * 2 + (first >= 0xe0) + (first >= 0xf0);

	*character = length == 1 ? first : first & (0xff >> (length + 1));
	for (size_t i = 1; i < length; i++) {
		if (!continues_character(text[i]))
			return 0;
		*character = *character << 6 | (text[i] & 0x3f);
	}
	return first < 0xf8 && *character >= smallest[length] ? length : 0;
}

/* Shows one character, or a question mark for one that a terminal would obey. */
static const char *show_character(struct text *text, const char *at)
{
	uint32_t character;
	size_t length = utf8_decode(at, &character);
	bool control =
		(character < ' ' && character != '\t') || (character >= 0x7f && character < 0xa0);

	if (length && !control)
		text_append(text, at, length);
	else
		text_putc(text, '?');
	return at + MAX(length, 1);
}

static void show(struct text *text, const char *string)
{
	const char *at = string;

	while (*at && at - string < LONGEST_MESSAGE)
		at = show_character(text, at);
	if (*at)
		text_puts(text, "...");
}

static void show_excerpt(struct text *text, const char *at)
{
	CLEANUP(text_free) struct text margin = { 0 };
	const char *next = at;

	while (next[-1] != '\n' && (at - next < EXCERPT_REACH || continues_character(*next)))
		next--;
	text_puts(text, next[-1] == '\n' ? "\n    " : "\n ...");
	while (next < at) {
		text_putc(&margin, *next == '\t' ? '\t' : ' ');
		next = show_character(text, next);
	}
	while (*next && *next != '\n' && next - at < EXCERPT_REACH)
		next = show_character(text, next);
	text_printf(text, "%s\n    %s^", *next && *next != '\n' ? "..." : "", text_string(&margin));
}

static void show_message(struct text *text, struct source_loc loc, const char *tag,
			 const char *format, va_list args)
{
	CLEANUP(text_free) struct text message = { 0 };

	text_vprintf(&message, format, args);
	if (loc.file) {
		show(text, loc.file);
		text_printf(text, ":%u:%u: ", loc.line, loc.column);
	}
	if (tag)
		text_printf(text, "[%s] ", tag);
	show(text, text_string(&message));
	if (loc.at)
		show_excerpt(text, loc.at);
}

void diagnose_v(struct diagnostics *diagnostics, struct source_loc loc, const char *tag,
		const char *format, va_list args)
{
	CLEANUP(text_free) struct text text = { 0 };

	if (diagnostics->error)
		return;
	show_message(&text, loc, diagnostics->options->errtags ? tag : NULL, format, args);
	diagnostics->error = error_new("%s", text_string(&text));
	diagnostics->tag = tag;
}

void diagnose(struct diagnostics *diagnostics, struct source_loc loc, const char *tag,
	      const char *format, ...)
{
	va_list args;

	va_start(args, format);
	diagnose_v(diagnostics, loc, tag, format, args);
	va_end(args);
}

bool diagnose_error(struct diagnostics *diagnostics, struct source_loc loc, const char *tag,
		    struct error *error)
{
	if (!error)
		return false;
	diagnose(diagnostics, loc, tag, "%s", error->message);
	error_free(error);
	return true;
}

void diagnose_warning(struct diagnostics *diagnostics, struct arena *arena, struct source_loc loc,
		      const char *format, ...)
{
	CLEANUP(text_free) struct text text = { 0 };
	va_list args;

	vec_for_each(at, &diagnostics->warned) {
		if (*at == loc.at)
			return;
	}
	if (diagnostics->warned.count == MOST_WARNINGS)
		return;
	vec_push_in(arena, &diagnostics->warned, loc.at);
	va_start(args, format);
	show_message(&text, loc, NULL, format, args);
	va_end(args);
	notice("warning: %s", text_string(&text));
}

void diagnose_context(struct diagnostics *diagnostics, struct source_loc loc, const char *format,
		      ...)
{
	struct text text = { 0 };
	va_list args;

	text_printf(&text, "%s\n", diagnostics->error->message);
	va_start(args, format);
	show_message(&text, loc, NULL, format, args);
	va_end(args);
	free(diagnostics->error->message);
	diagnostics->error->message = text_take(&text);
}

struct error *diagnostics_take(struct diagnostics *diagnostics)
{
	diagnostics->tag = NULL;
	return TAKE(diagnostics->error);
}

const char *did_you_mean(struct arena *arena, const struct suggestion *suggestion)
{
	return suggestion->best ? arena_printf(arena, "; did you mean %s?", suggestion->best) : "";
}
