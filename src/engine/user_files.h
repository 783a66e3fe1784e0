/* The files that the in-kernel unwinder knows by key: opening them, and loading their tables. */
#pragma once

#include "binary/process.h"
#include "binary/user_module.h"
#include "bpf/ustack_abi.h"

struct user_file {
	uint64_t key;
	struct user_module *module;
	unsigned attempts; /* to open it */
	bool is_loaded;
};

struct user_files {
	struct user_modules modules;
	struct map by_key;
	struct map positions; /* of the tables that are loaded, by module */

	struct unwind_memory *memory;
	size_t capacity, used;
	bool is_full;
};

void user_files_free(struct user_files *files);

/* NULL for a key that was never announced. */
struct user_file *user_files_find(const struct user_files *files, uint64_t key);

/* `path` is from the root of the process's mount namespace. `contents` may be taken over. */
void user_files_announce(struct user_files *files, const struct source_message *source,
			 const char *path, struct text *contents);

/* Gives the kernel a file's table, if it does not have it and there is room. */
void user_files_load(struct user_files *files, struct user_file *file);

/* Loads a process's tables ahead of time, so that its stacks need not be deferred. */
void user_files_preload(struct user_files *files, pid_t pid, const process_file_list *mappings);
