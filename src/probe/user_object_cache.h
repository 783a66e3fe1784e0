/* What user_object.c and user_object_watch.c share. */
#pragma once

#include "probe/user_object.h"

/* What a process has mapped now, which leaves out what it has unloaded. */
struct current_files {
	struct arena arena;
	process_file_list files;
	struct link_map_cursor libraries;
};

struct object_cache {
	struct map current;  /* from a pid to its current_files */
	struct map listings; /* by pid and module field */
	uint64_t generation; /* rises when a file that was listed may have another object or name */
	struct map processes;  /* from a pid to its known_process */
	struct map by_mapping; /* to an inode_key, for processes that have our root */
	struct map by_inode;   /* NULL for a file that cannot be used */
	user_object_list all;  /* also those that have been replaced */
	watched_list watched;
};

struct object_cache *object_cache_of(struct catalog *catalog);

/* A new one is zeroed. */
struct known_process *object_cache_process(struct catalog *catalog, pid_t pid);
