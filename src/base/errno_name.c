#include "base/errno_name.h"

#include <errno.h>
#include <string.h>

#include "base/macros.h"

enum {
	FIRST_INTERNAL = 512
};

/* The kernel's include/linux/errno.h. */
static const char *const internal[] = {
	"ERESTARTSYS",
	"ERESTARTNOINTR",
	"ERESTARTNOHAND",
	"ENOIOCTLCMD",
	"ERESTART_RESTARTBLOCK",
	"EPROBE_DEFER",
	"EOPENSTALE",
	"ENOPARAM",
	NULL,
	"EBADHANDLE",
	"ENOTSYNC",
	"EBADCOOKIE",
	"ENOTSUPP",
	"ETOOSMALL",
	"ESERVERFAULT",
	"EBADTYPE",
	"EJUKEBOX",
	"EIOCBQUEUED",
	"ERECALLCONFLICT",
	"ENOGRACE",
};

const char *errno_name(int code)
{
	size_t index = (size_t)code - FIRST_INTERNAL;

	return index < ARRAY_SIZE(internal) ? internal[index] : strerrorname_np(code);
}

int errno_named(const char *name)
{
	static const struct {
		const char *name;
		int code;
	} aliases[] = { { "EWOULDBLOCK", EWOULDBLOCK },
			{ "ENOTSUP", ENOTSUP },
			{ "EDEADLOCK", EDEADLOCK } };

	for (size_t i = 0; i < ARRAY_SIZE(aliases); i++) {
		if (!strcasecmp(name, aliases[i].name))
			return aliases[i].code;
	}
	for (int code = 1; code < FIRST_INTERNAL + (int)ARRAY_SIZE(internal); code++) {
		if (errno_name(code) && !strcasecmp(name, errno_name(code)))
			return code;
	}
	return 0;
}
