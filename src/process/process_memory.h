/* Reads a running process's memory, without stopping it. Nothing is opened until the first read. */
#pragma once

#include "base/map.h"
#include "process/process.h"

/* One of the first two says whose it is; the rest starts as zeros. */
struct process_memory {
	const struct process *process;
	const struct process_snapshot *snapshot;

	bool is_open;
	int fd;
	struct map pages; /* those that short reads have touched */
};

/* Returns how many bytes came before the first that cannot be read. */
size_t process_memory_read(struct process_memory *memory, uint64_t address, void *to, size_t size);

/* Whether a read has been tried, and the process has ended. */
bool process_memory_is_gone(const struct process_memory *memory);

/* Makes later reads see what has changed since earlier ones. */
void process_memory_forget(struct process_memory *memory);

void process_memory_close(struct process_memory *memory);
