/* The names that a JIT compiler gives its code in /tmp/perf-PID.map. */
#pragma once

#include "process/process.h"

/* How much memory the perf maps of all processes may take together. */
#define PERF_MAP_BUDGET (256 << 20)

struct perf_symbol {
	uint64_t start, end;
	const char *name;
	size_t order;   /* in the file: of two that overlap, the later is right */
	uint64_t reach; /* the highest end of this one and those before it */
};

struct perf_map {
	struct process *process; /* NULL while it is closed */
	char path[32];
	int fd;           /* -1 until the file exists */
	bool is_ignored;  /* from here on */
	off_t taken;      /* bytes of the file that have been read */
	struct text line; /* the start of one that has no end yet */
	size_t cost, *total_cost;
	VEC(struct perf_symbol) symbols;
	struct arena arena;
};

/* `total_cost` starts at 0, and counts for all the maps that share one budget. */
void perf_map_open(struct perf_map *map, struct process *process, size_t *total_cost);

/* Accepts a map that is closed already. */
void perf_map_close(struct perf_map *map);

/* Opens the file if it has appeared, and reads what was added to it. */
void perf_map_refresh(struct perf_map *map);

/* Refreshes the map first. The result is valid until the next call; NULL if none. */
const struct perf_symbol *perf_map_find(struct perf_map *map, uint64_t address);
