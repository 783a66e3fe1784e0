#include "process/unit_name.h"

#include <ctype.h>

#include "base/text.h"

static bool has_type(const char *name)
{
	static const char *const types[] = { ".service", ".scope",  ".slice",    ".socket",
					     ".mount",   ".swap",   ".timer",    ".target",
					     ".path",    ".device", ".automount" };
	const char *suffix = strrchr(name, '.');

	for (size_t i = 0; suffix && i < ARRAY_SIZE(types); i++) {
		if (!strcmp(suffix, types[i]))
			return true;
	}
	return false;
}

char *unit_name_complete(struct arena *arena, const char *given)
{
	CLEANUP(text_free) struct text name = { 0 };

	for (const unsigned char *at = (const unsigned char *)given; *at; at++) {
		if (isalnum(*at) || strchr(":-_.\\@", *at))
			text_putc(&name, (char)*at);
		else if (*at == '/')
			text_putc(&name, '-');
		else
			text_printf(&name, "\\x%02x", *at);
	}
	return arena_printf(arena, "%s%s", text_string(&name), has_type(given) ? "" : ".service");
}

bool unit_name_has_instance(const char *name, const char *instance)
{
	const char *at = strchr(name, '@'), *type = strrchr(instance, '.');

	return at && type && !strcmp(at + 1, type) && !strncmp(name, instance, at + 1 - name);
}
