#include "probe/tracefs.h"

#include <errno.h>
#include <linux/mount.h>
#include <sys/syscall.h>

#include "base/file.h"

enum {
	MAX_LIST_SIZE = 256 << 20
};

static void unmount(void *root)
{
	close(*(int *)root);
}

/* glibc has wrappers for these calls only from 2.36. */
struct error *tracefs_mount(bool is_writable, int *root)
{
	AUTO_CLOSE int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);

	if (context >= 0 && !syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) &&
	    (*root = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC,
				  is_writable ? 0 : MOUNT_ATTR_RDONLY)) >= 0)
		return NULL;
	return error_system(errno, "cannot list the kernel's probes, which needs %s",
			    errno == ENODEV ? "a kernel built with CONFIG_TRACING"
					    : "root or CAP_SYS_ADMIN");
}

struct error *tracefs_read(struct catalog *catalog, const char *path, struct text *contents)
{
	struct catalog_state *state = catalog_state(catalog, tracefs_read);

	if (!state->value) {
		int *root = arena_alloc(&catalog->arena, sizeof(*root));

		TRY(tracefs_mount(false, root));
		state->value = root;
		state->destroy = unmount;
	}

	AUTO_FREE char *full = xasprintf("/proc/self/fd/%d/%s", *(int *)state->value, path);

	return error_wrap(file_read(full, MAX_LIST_SIZE, contents), "tracefs");
}
