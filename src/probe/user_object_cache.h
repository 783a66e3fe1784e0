/* What user_object.c shares with user_object_match.c and user_object_watch.c. */
#pragma once

#include "probe/inode.h"
#include "probe/path_watch.h"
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

/* Takes over `fd`. NULL if the file cannot be used; `warn` then says why on standard error. */
struct user_object *object_cache_adopt(struct catalog *catalog, struct process *process, int fd,
				       struct inode_key key, const char *path, bool warn);

/* The earlier file keeps its probes, for the processes that still run it. May return NULL. */
struct user_object *object_cache_now_at(struct catalog *catalog, struct path_watch *watch);
