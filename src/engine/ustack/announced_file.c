#include "engine/ustack/announced_file.h"

#include <sys/stat.h>

#include "base/file.h"
#include "process/mappings.h"

/*
 * After a chmod() on an overlay, every path leads to a copy, while a process that was running still
 * maps the original. The copy keeps the original's inode number in stat().
 */
static bool is_copy_of(int fd, const struct file_identity *copy,
		       const struct file_identity *original)
{
	struct stat status;

	return is_on_overlay(fd) && !fstat(fd, &status) &&
	       (uint32_t)status.st_ino == (uint32_t)original->inode &&
	       copy->owner == original->owner && copy->size == original->size &&
	       copy->seconds == original->seconds && copy->nanoseconds == original->nanoseconds;
}

/* Returns `fd` or closes it. */
static int if_identical(const struct announced_file *file, int fd)
{
	const struct file_identity *wanted = &file->source->identity;
	struct file_identity found;

	if (fd >= 0 && inode_of_file(file->inodes, fd, &found) &&
	    (file_key(0, &found) == file_key(0, wanted) || is_copy_of(fd, &found, wanted)))
		return fd;
	close_at(&fd);
	return -1;
}

/* Under chroot, ours or its own, only some tail of the path leads from the root to the file. */
static int open_tail(struct announced_file *file, bool in_our_root)
{
	for (const char *tail = file->path; tail && *tail; tail = strchr(tail + 1, '/')) {
		int fd =
			if_identical(file, in_our_root ? process_open_outside(file->process, tail)
						       : process_open_path(file->process, tail, 0));

		if (fd >= 0) {
			file->path = tail;
			return fd;
		}
	}
	return -1;
}

int announced_file_open(struct announced_file *file)
{
	int fd = open_tail(file, false);

	if (fd < 0)
		fd = if_identical(file, process_open_mapped(file->process, file->source->start,
							    file->source->end));
	return fd < 0 && file->process->root >= 0 ? open_tail(file, true) : fd;
}
