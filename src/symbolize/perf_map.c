#include "symbolize/perf_map.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"

enum {
	READ_SIZE = 64 << 10,
	LINE_LIMIT = 4096, /* a longer one is cut */
	CLOCK_SLACK = 2,   /* in seconds */
};

static void ignore(struct perf_map *map, const char *what, const char *why)
{
	notice("warning: %s%s of pid %d is ignored, since %s", what, map->path, map->process->pid,
	       why);
	map->is_ignored = true;
}

/* /tmp is open to all, and a map stays there after its process. */
static void try_to_open(struct perf_map *map)
{
	struct stat status;

	map->fd = process_open_in_tmp(map->process, basename(map->path));
	if (map->fd < 0 && (errno == ENOEXEC || errno == EACCES))
		ignore(map, "", "it is not a regular file that the process may read");
	if (map->fd < 0 || fstat(map->fd, &status))
		return;
	if (status.st_uid && status.st_uid != map->process->credentials.fs_uid &&
	    status.st_uid != map->process->credentials.real_uid)
		ignore(map, "", "it belongs to another user");
	else if (status.st_mtime + CLOCK_SLACK >= process_start_date(map->process))
		return;
	close(map->fd);
	map->fd = -1;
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

/* Every byte counts, even if it makes no symbol, so that the time is bounded too. */
static void add_bytes(struct perf_map *map, const char *bytes, size_t size)
{
	size_t before = map->symbols.count;

	for (const char *at = bytes, *end = bytes + size; at < end;) {
		const char *newline = memchr(at, '\n', end - at);

		if (!*at) { /* the edge of a hole */
			at++;
			continue;
		}
		text_append(&map->line, at,
			    MIN((size_t)((newline ?: end) - at), LINE_LIMIT - map->line.length));
		if (!newline)
			break;
		add_line(map, text_string(&map->line));
		map->line.length = 0;
		at = newline + 1;
	}

	size_t cost = size + (map->symbols.count - before) * 2 * sizeof(struct perf_symbol);

	map->cost += cost;
	*map->total_cost += cost;
}

/* Skips holes, which cost the file's maker nothing. */
static void read_up_to(struct perf_map *map, off_t end)
{
	AUTO_FREE char *bytes = xcalloc(1, READ_SIZE);

	while (map->taken < end && !map->is_ignored) {
		off_t data = lseek(map->fd, map->taken, SEEK_DATA);
		ssize_t size = data < 0 ? 0 : pread(map->fd, bytes, READ_SIZE, data);

		if (size <= 0) {
			map->taken = end;
		} else if (*map->total_cost >= PERF_MAP_BUDGET) {
			ignore(map, "the rest of ", "perf maps have taken 256 MiB");
		} else {
			add_bytes(map, bytes, size);
			map->taken = data + size;
		}
	}
}

void perf_map_refresh(struct perf_map *map)
{
	size_t before = map->symbols.count;
	struct stat status;
	uint64_t reach = 0;

	if (map->fd < 0 && !map->is_ignored)
		try_to_open(map);
	if (map->fd < 0 || map->is_ignored || fstat(map->fd, &status) ||
	    status.st_size <= map->taken)
		return;
	if (process_state(map->process) == PROCESS_REPLACED) {
		ignore(map, "the rest of ", "another process has that pid now");
		return;
	}
	read_up_to(map, status.st_size);
	if (map->symbols.count == before)
		return;
	vec_sort(&map->symbols, compare_symbols);
	vec_for_each(symbol, &map->symbols)
		symbol->reach = reach = MAX(reach, symbol->end);
}

void perf_map_open(struct perf_map *map, struct process *process, size_t *total_cost)
{
	*map = (struct perf_map){ process_ref(process), .total_cost = total_cost };
	snprintf(map->path, sizeof(map->path), "/tmp/perf-%d.map", process->inner_pid);
	map->fd = -1;
	perf_map_refresh(map);
}

void perf_map_close(struct perf_map *map)
{
	if (!map->process)
		return;
	*map->total_cost -= map->cost;
	close_at(&map->fd);
	process_unref(map->process);
	text_free(&map->line);
	vec_free(&map->symbols);
	arena_free(&map->arena);
	*map = (struct perf_map){ .fd = -1, .is_ignored = true };
}

const struct perf_symbol *perf_map_find(struct perf_map *map, uint64_t address)
{
	const struct perf_symbol *found = NULL;

	perf_map_refresh(map);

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
