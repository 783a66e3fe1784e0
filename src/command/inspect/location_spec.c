#include <ctype.h>
#include <errno.h>

#include "command/inspect/inspected_program.h"

static bool take(const char **text, const char *prefix)
{
	bool is_there = !strncmp(*text, prefix, strlen(prefix));

	*text += is_there ? strlen(prefix) : 0;
	return is_there;
}

static void skip_blanks(const char **text)
{
	*text += strspn(*text, " \t\r\n");
}

/* Decimal unless it starts with 0x, or `base` is 16. */
static bool take_number(const char **text, int base, uint64_t *number)
{
	char *end;

	if (!isxdigit((unsigned char)**text))
		return false;
	errno = 0;
	*number = strtoull(*text, &end, strncasecmp(*text, "0x", 2) ? base : 16);
	if (end == *text || errno)
		return false;
	*text = end;
	return true;
}

/* What comes before the function in "[  12.5] RIP: 0010:f+0x1c/0x50" and " ? f+0x1c/0x50". */
static const char *skip_oops_prefix(const char *text)
{
	skip_blanks(&text);
	if (*text == '[' && strchr(text, ']') && strchr(strchr(text, ']'), '+'))
		text = strchr(text, ']') + 1;
	skip_blanks(&text);
	if (!take(&text, "RIP:") && !take(&text, "pc :"))
		take(&text, "? ");
	skip_blanks(&text);
	if (strspn(text, "0123456789") == 4 && text[4] == ':')
		text += 5;
	return text;
}

/* Without 0x, an address needs 12 hex digits or more, so that it is unlikely to be a name. */
static bool parse_address(const char *text, uint64_t *address)
{
	bool is_bracketed = take(&text, "[<");

	if (strncasecmp(text, "0x", 2) && strspn(text, "0123456789abcdefABCDEF") < 12)
		return false;
	if (!take_number(&text, 16, address) || (is_bracketed && !take(&text, ">]")))
		return false;
	skip_blanks(&text);
	return !*text;
}

static bool parse_offsets(struct arena *arena, const char *text, struct location_spec *name)
{
	name->has_offset = take(&text, "+");
	if (name->has_offset && !take_number(&text, 10, &name->offset))
		return false;
	name->has_end = name->has_offset && take(&text, "..");
	if (name->has_end)
		take(&text, "+");
	if (name->has_end ? !take_number(&text, 10, &name->end)
			  : take(&text, "/") && !take_number(&text, 10, &name->size))
		return false;
	skip_blanks(&text);
	if (take(&text, "[") && strchr(text, ']')) {
		name->module = arena_strndup(arena, text, strcspn(text, " ]"));
		text = strchr(text, ']') + 1;
	}
	skip_blanks(&text);
	return !*text;
}

/* C++ has operator+ and operator[]. */
static size_t name_length(const char *text)
{
	size_t length = 0;

	while (text[length] && !isspace((unsigned char)text[length]) &&
	       (text[length] != '+' || !isdigit((unsigned char)text[length + 1])))
		length++;
	return length;
}

struct error *location_spec_parse(struct arena *arena, const char *text, struct location_spec *name)
{
	const char *rest = skip_oops_prefix(text);
	const char *colon = strchr(rest, ':'), *separator = strchr(rest, '`')
								    ?: colon && colon[1] != ':'
								       ? colon
								       : NULL;

	*name = (struct location_spec){ 0 };
	if (parse_address(rest, &name->address))
		return NULL;
	if (separator) {
		name->module =
			separator > rest ? arena_strndup(arena, rest, separator - rest) : NULL;
		rest = separator + 1;
	}
	name->function = arena_strndup(arena, rest, name_length(rest));
	if (!*name->function || !parse_offsets(arena, rest + name_length(rest), name))
		return error_usage("'%s' is not FUNCTION, FUNCTION+OFFSET or an address", text);
	if (name->has_end && name->end < name->offset)
		return error_usage("the range in '%s' ends before it starts", text);
	return NULL;
}
