/* Finds the file that the kernel has announced, whose process may have ended by now. */
#pragma once

#include "abi/ustack.h"
#include "probe/inode.h"
#include "process/process.h"

struct announced_file {
	const struct inode_reader *inodes;
	const struct source_message *source;
	const struct process *process;
	const char *path; /* from the root of the mount namespace; becomes the process's own path */
};

/* A descriptor of that very file, or -1. */
int announced_file_open(struct announced_file *file);
