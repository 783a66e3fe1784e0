/*
 * The files that the in-kernel unwinder knows by key: loading their tables, and letting them go.
 *
 * A file goes in two sweeps, once its process has ended and no stack has passed through it for a
 * while. The first hides its table from the kernel. The second frees it, when walks that had found
 * it have ended and their messages have been read. If it runs again, the kernel announces it anew.
 */
#pragma once

#include "abi/ustack.h"
#include "engine/ustack/table_space.h"
#include "probe/inode.h"
#include "process/mappings.h"
#include "symbolize/user_module.h"

struct user_file {
	uint64_t key;
	struct user_module *module;
	struct process *process; /* last to map it; NULL if named by path */
	struct file_slot *slot;  /* NULL if the kernel has none for it */
	uint64_t last_used;      /* an epoch */
	unsigned attempts;       /* to open it */
	bool is_loaded, is_hidden;
};

struct user_files {
	const struct map *expected; /* as user_files_known() gives it */
	struct symbolizer *symbolizer;
	struct map by_key;
	const struct inode_reader *inodes;

	struct unwind_memory *memory;
	struct table_space space;
	bool is_full, has_too_many, has_lost_tmp; /* each is reported once */

	size_t limit;        /* of files at one time */
	size_t new_files;    /* since the last sweep */
	uint64_t last_sweep; /* in nanoseconds */
};

void user_files_init(struct user_files *files, struct unwind_memory *memory, size_t size);
void user_files_free(struct user_files *files);

/* Notes that a stack has passed through a file. NULL for a key that is not announced. */
struct user_file *user_files_use(struct user_files *files, uint64_t key);

/* `path` is from the root of the process's mount namespace. `contents` may be taken over. */
void user_files_announce(struct user_files *files, const struct source_message *source,
			 const char *path, struct text *contents);

/* Gives the kernel a file's table, if it does not have it and there is room. */
void user_files_load(struct user_files *files, struct user_file *file);

/* Loads a process's tables ahead of time, so that its stacks need not be deferred. */
void user_files_preload(struct user_files *files, struct process *process,
			const process_file_list *mappings);

/* Lets idle files go, if it is time. Call it only when all the kernel's messages have been read. */
void user_files_sweep(struct user_files *files, uint64_t now);
