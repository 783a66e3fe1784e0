/* The names that a JIT compiler gives its code in /tmp/perf-PID.map. */
#pragma once

#include <sys/types.h>

#include "base/vec.h"

struct perf_symbol {
	uint64_t start, end;
	const char *name;
	size_t order;   /* in the file: of two that overlap, the later is right */
	uint64_t reach; /* the highest end of this one and those before it */
};

struct perf_map {
	char path[32];
	int root;
	int fd;      /* -1 until the file exists */
	long owner;  /* the process's user, or -1 if it had gone */
	off_t taken; /* bytes of the file that are in `symbols` */
	VEC(struct perf_symbol) symbols;
	struct arena arena;
};

/* Call while the process lives: afterwards its own /tmp and its own pid cannot be found. */
struct perf_map *perf_map_open(pid_t pid);
void perf_map_close(struct perf_map *map);

/* Reads what was added to the file first. The result is valid until the next call; NULL if none. */
const struct perf_symbol *perf_map_find(struct perf_map *map, uint64_t address);
