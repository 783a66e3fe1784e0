#include "command/command.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>

#include "base/errno_name.h"
#include "base/json.h"
#include "base/suggest.h"

struct error *flag_error(int flag, char **argv)
{
	if (flag == ':')
		return error_usage("%s needs an argument", argv[optind - 1]);
	if (optopt)
		return error_usage("%s has no flag -%c; see dowse %s --help", argv[0], optopt,
				   argv[0]);
	return error_usage("%s has no flag %s; see dowse %s --help", argv[0], argv[optind - 1],
			   argv[0]);
}

struct error *parse_count(const char *flag, const char *text, uint64_t least, uint64_t most,
			  uint64_t *count)
{
	char *end;

	errno = 0;
	*count = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	if (end == text || strchr(text, '-') || *end || errno || *count < least || *count > most)
		return error_usage("%s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'",
				   flag, least, most, text);
	return NULL;
}

static struct error *no_such_errno(const char *name)
{
	struct suggestion near = { .wanted = name };

	for (int code = 1; code <= MAX_ERRNO; code++) {
		if (errno_name(code))
			suggestion_offer(&near, errno_name(code));
	}
	if (near.best)
		return error_usage("there is no error %s; did you mean %s?", name, near.best);
	return error_usage("'%s' is neither an error's name nor a number from 1 to %d", name,
			   MAX_ERRNO);
}

struct error *parse_errno(const char *text, int64_t *value)
{
	const char *name = text + (*text == '-');
	char *end;
	long code = strtol(name, &end, 10);

	if (*end)
		code = errno_named(name);
	*value = -code;
	return code > 0 && code <= MAX_ERRNO ? NULL : no_such_errno(name);
}

void print_json_start(const char *command)
{
	CLEANUP(text_free) struct text line = { 0 };
	struct json json = { &line };

	json_start(&json, command);
	json_flush(&json, stdout);
}
