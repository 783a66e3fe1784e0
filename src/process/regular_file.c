#include "process/regular_file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

#include "base/file.h"

/* A confined look-up fails with EAGAIN if anything on the machine is renamed during a "..". */
#define LOOKUP_ATTEMPTS 16

/* An O_PATH handle tells what a file is without opening it, and cannot be swapped afterwards. */
static int reopen_if_regular(int handle)
{
	struct stat status;
	char link[32];

	if (handle < 0 || fstat(handle, &status))
		return -1;
	if (!S_ISREG(status.st_mode)) {
		errno = S_ISDIR(status.st_mode) ? EISDIR : ENOEXEC;
		return -1;
	}
	snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
	return open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

int open_regular_file(const char *path)
{
	AUTO_CLOSE int handle = open(path, O_PATH | O_CLOEXEC);

	return reopen_if_regular(handle);
}

/* Reading these may block, consume events, or show Dowse's own memory. */
static bool is_kernel_interface(int handle)
{
	struct statfs filesystem;

	return !fstatfs(handle, &filesystem) &&
	       (filesystem.f_type == PROC_SUPER_MAGIC || filesystem.f_type == SYSFS_MAGIC ||
		filesystem.f_type == TRACEFS_MAGIC || filesystem.f_type == DEBUGFS_MAGIC);
}

int open_stored_file(int directory, const char *path, uint64_t flags, uint64_t resolve)
{
	struct open_how how = { .flags = flags | O_PATH | O_CLOEXEC,
				.resolve = resolve | RESOLVE_NO_MAGICLINKS };
	AUTO_CLOSE int handle = -1;

	for (int attempt = 0; attempt < LOOKUP_ATTEMPTS; attempt++) {
		handle = syscall(SYS_openat2, directory, path, &how, sizeof(how));
		if (handle >= 0 || errno != EAGAIN)
			break;
	}
	if (handle >= 0 && is_kernel_interface(handle)) {
		errno = ENOEXEC;
		return -1;
	}
	return reopen_if_regular(handle);
}
