#include "binary/perf_map.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "binary/elf_file.h"
#include "binary/process.h"

#define FILE_LIMIT (1 << 30)

/* /tmp is open to all, so the file must be the process's own, or root's. */
static void try_to_open(struct perf_map *map)
{
	struct stat status;

	map->fd = open_regular_file(map->root, map->path);
	if (map->fd < 0 || fstat(map->fd, &status) || map->owner < 0 || !status.st_uid ||
	    status.st_uid == map->owner)
		return;
	close(map->fd);
	map->fd = -1;
}

struct perf_map *perf_map_open(pid_t pid)
{
	struct perf_map *map = xcalloc(1, sizeof(*map));
	long own_pid = process_status(pid, "NSpid");

	snprintf(map->path, sizeof(map->path), "/tmp/perf-%d.map",
		 own_pid > 0 ? (int)own_pid : pid);
	map->root = process_open_root(pid);
	map->owner = process_status(pid, "Uid");
	try_to_open(map);
	return map;
}

void perf_map_close(struct perf_map *map)
{
	close_at(&map->fd);
	close_at(&map->root);
	vec_free(&map->symbols);
	arena_free(&map->arena);
	free(map);
}

/* "START SIZE NAME", the numbers in hex. */
static void add_line(struct perf_map *map, char *line)
{
	char *size_text, *name;
	uint64_t start = strtoull(line, &size_text, 16);
	uint64_t size = strtoull(size_text, &name, 16);

	if (name == size_text || *name != ' ' || start + size <= start)
		return;
	name += strspn(name, " ");
	vec_push(&map->symbols,
		 { start, start + size, arena_strndup(&map->arena, name, strcspn(name, "\r")),
		   map->symbols.count });
}

static int compare_symbols(const void *left, const void *right)
{
	const struct perf_symbol *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

static void read_more(struct perf_map *map)
{
	struct stat status;
	uint64_t reach = 0;

	if (map->fd < 0)
		try_to_open(map);
	if (map->fd < 0 || fstat(map->fd, &status) || status.st_size <= map->taken ||
	    status.st_size > FILE_LIMIT)
		return;

	AUTO_FREE char *bytes = xcalloc(1, status.st_size - map->taken + 1);
	ssize_t size = pread(map->fd, bytes, status.st_size - map->taken, map->taken);
	char *last = size > 0 ? memrchr(bytes, '\n', size) : NULL;

	if (!last)
		return;
	*last = '\0';
	map->taken += last + 1 - bytes;
	for (char *rest = bytes, *line; (line = strtok_r(rest, "\n", &rest));)
		add_line(map, line);
	vec_sort(&map->symbols, compare_symbols);
	vec_for_each(symbol, &map->symbols)
		symbol->reach = reach = MAX(reach, symbol->end);
}

const struct perf_symbol *perf_map_find(struct perf_map *map, uint64_t address)
{
	const struct perf_symbol *found = NULL;

	read_more(map);

	size_t low = 0, high = map->symbols.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (map->symbols.items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	while (low-- && map->symbols.items[low].reach > address) {
		const struct perf_symbol *symbol = &map->symbols.items[low];

		if (symbol->end > address && (!found || symbol->order > found->order))
			found = symbol;
	}
	return found;
}
