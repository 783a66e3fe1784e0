/*
 * Failures that nearly every program meets on its way, and that come even after the one that ends
 * it: the C library looks for a translation of the error message.
 */
#include <errno.h>

#include "command/why/failed_calls.h"

/* The name and the arguments are globs. */
static const struct {
	int error;
	const char *name, *arguments;
} routine[] = {
	{ EAGAIN, "*read*", "*" },
	{ EAGAIN, "*write*", "*" },
	{ EAGAIN, "recv*", "*" },
	{ EAGAIN, "send*", "*" },
	{ EAGAIN, "accept*", "*" },
	{ EAGAIN, "futex*", "*" },
	{ EAGAIN, "*sigtimedwait*", "*" },
	{ ECHILD, "wait*", "*" },
	{ EINPROGRESS, "connect", "*" },
	{ EINTR, "*", "*" },
	{ EINVAL, "readlink*", "*" },
	{ EINVAL, "arch_prctl", "*" },
	{ EINVAL, "prctl", "PR_CAPBSET_READ*" },
	{ ENODATA, "*getxattr", "*" },
	{ ENOENT, "*", "*/locale/*" },
	{ ENOENT, "*", "*/gconv/*" },
	{ ENOENT, "*stat*", "*bin/*" },
	{ ENOENT, "*access*", "*bin/*" },
	{ ENOENT, "*", "*/nscd/*" },
	{ ENOENT, "*", "*selinux*" },
	{ ENOENT, "*", "*/__pycache__/*" },
	{ ENOENT, "*stat*", "*/lib/python*" },
	{ ENOTCONN, "getpeername", "*" },
	{ ENOSYS, "clone3", "*" },
	{ ENOSYS, "rseq", "*" },
	{ ENOTSOCK, "getpeername", "*" },
	{ ENOTTY, "ioctl", "*TCGETS*" },
	{ ENOTTY, "ioctl", "*TIOCG*" },
	{ ESPIPE, "*seek", "*" },
	{ ETIMEDOUT, "futex*", "*" },
};

bool failure_is_routine(const struct failed_call *failed, const char *arguments)
{
	/* The loader tries each folder for each library. */
	if (failed->error == ENOENT && glob_matches("ld*.so*`*", failed->stack))
		return true;
	/* This is how a driver says that a device is not its own. */
	if (failed->report && failed->report->probe->kind == VALUE_DRIVER)
		return failed->error == ENODEV || failed->error == ENXIO;
	for (size_t i = 0; i < ARRAY_SIZE(routine); i++) {
		if (failed->error == routine[i].error &&
		    glob_matches(routine[i].name, failed->call.name) &&
		    glob_matches(routine[i].arguments, arguments))
			return true;
	}
	return false;
}
