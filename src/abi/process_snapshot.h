/* The identity and credentials of a process, captured by a probe while it was alive. */
#pragma once

#include <stdint.h>

enum {
	CREDENTIALS_GROUPS = 64, /* supplementary groups; any more are ignored */
};

/* IDs are those of Dowse's user namespace. */
struct credentials {
	uint32_t real_uid, real_gid;
	uint32_t fs_uid, fs_gid;
	uint32_t capabilities;   /* the first 32 of the effective set */
	uint32_t user_namespace; /* its inode number */
	uint32_t group_count;
	uint32_t groups[CREDENTIALS_GROUPS];
};

/* A root directory. No other gets the same numbers while a descriptor of it is open. */
struct root_identity {
	uint64_t mount_id, inode;
};

struct process_snapshot {
	uint64_t start_time; /* in nanoseconds since boot, outside any time namespace */
	struct root_identity root;
	uint32_t pid, parent;
	uint32_t inner_pid; /* in its own pid namespace */
	struct credentials credentials;
};
