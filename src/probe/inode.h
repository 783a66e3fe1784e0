/* Asks the kernel which inode lies behind a file, where stat() cannot say. */
#pragma once

#include <sys/types.h>

#include "abi/file_identity.h"
#include "probe/probe.h"

/* Members of struct inode, for type_kernel_offset(). Linux 6.7 and 6.11 each renamed them. */
#define INODE_MTIME_SECONDS "i_mtime_sec __i_mtime.tv_sec i_mtime.tv_sec"
#define INODE_MTIME_NANOSECONDS "i_mtime_nsec __i_mtime.tv_nsec i_mtime.tv_nsec"

struct inode_reader;

/* It takes the privilege to trace. The catalog owns it, and any thread may use it. */
MUST_USE struct error *inode_reader_of(struct catalog *catalog, const struct inode_reader **reader);

/* The file of the mapping that starts at this address of a process. False if there is none. */
bool inode_of_mapping(const struct inode_reader *reader, pid_t pid, uint64_t start,
		      struct file_identity *identity);

/* What a mapping of an open file would show. False if it cannot be mapped. */
bool inode_of_file(const struct inode_reader *reader, int fd, struct file_identity *identity);

bool is_on_overlay(int fd);

/* Equal for two open files if a uprobe on one is a uprobe on the other. */
struct inode_key {
	uint64_t device, inode;
};

struct inode_key inode_key_of(struct catalog *catalog, int fd);

/* Whether a process maps another inode than `fd`, which its mapping has led to. */
bool is_copied_up(struct catalog *catalog, int fd, pid_t pid, uint64_t start);
