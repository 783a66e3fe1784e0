#include "engine/clock.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/duration.h"
#include "base/file.h"
#include "base/thread.h"

#define OFFSETS_PATH "/proc/self/timens_offsets"
#define INITIAL_NAMESPACE 0xeffffffaU /* the inode that the kernel reserves for it */

enum {
	MAX_OFFSETS_SIZE = 4096,
};

/* A kernel without time namespaces has no such link. */
static ino_t namespace_inode(const char *link)
{
	struct stat status;

	return stat(link, &status) ? INITIAL_NAMESPACE : status.st_ino;
}

/* The first line is the clock's name, then seconds, which may be negative, then nanoseconds. */
static struct error *read_monotonic_offset(int64_t *offset)
{
	CLEANUP(text_free) struct text offsets = { 0 };

	TRY(file_read(OFFSETS_PATH, MAX_OFFSETS_SIZE, &offsets));

	char *rest = text_string(&offsets);

	rest += strcspn(rest, " ");
	*offset = strtoll(rest, &rest, 10) * SECOND;
	*offset += strtoll(rest, NULL, 10);
	return NULL;
}

struct error *kernel_clock_open(struct kernel_clock *clock)
{
	ino_t own = namespace_inode("/proc/self/ns/time");

	*clock = (struct kernel_clock){ 0 };
	if (own == INITIAL_NAMESPACE)
		return NULL;

	/* The offsets are for our children's namespace, which old kernels skip at exec. */
	if (own != namespace_inode("/proc/self/ns/time_for_children"))
		return error_new(
			"the kernel hides this process's clock offset, because its children "
			"have another time namespace: start dowse with unshare --fork");
	return read_monotonic_offset(&clock->namespace_offset);
}

uint64_t kernel_clock_now(const struct kernel_clock *clock)
{
	return monotonic_time() - clock->namespace_offset;
}

uint64_t kernel_clock_wall_offset(const struct kernel_clock *clock)
{
	return wall_time() - kernel_clock_now(clock);
}
