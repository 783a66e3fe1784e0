/* The inode behind a mapping or uprobe. On overlayfs it is a layer's, which stat() hides. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct file_identity {
	uint64_t address; /* of the struct inode; stable while the file is open */
	uint64_t filesystem_type, device;
	uint64_t inode, generation;
	uint64_t size, seconds, nanoseconds; /* these change if it is overwritten */
	uint64_t owner;
};

/* The subvolumes of Btrfs and bcachefs share a device, and a snapshot repeats all the numbers. */
static inline bool file_numbers_repeat(const struct file_identity *file)
{
	return file->filesystem_type == 0x9123683e || file->filesystem_type == 0xca451a4e;
}
