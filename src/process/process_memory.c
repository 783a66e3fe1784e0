#include "process/process_memory.h"

#include <fcntl.h>

#include "base/file.h"

enum {
	CACHED_PAGE = 4096
};

/* Unlike process_vm_readv(), this file never waits for a process's own handler of page faults. */
static void open_memory(struct process_memory *memory)
{
	AUTO_PROCESS struct process *seen =
		memory->process ? NULL : process_from_snapshot(memory->snapshot);
	AUTO_CLOSE int directory = process_open_directory(memory->process ?: seen);

	memory->fd = openat(directory, "mem", O_RDONLY | O_CLOEXEC);
	memory->is_open = true;
}

static size_t read_directly(struct process_memory *memory, uint64_t address, void *to, size_t size)
{
	if (!memory->is_open)
		open_memory(memory);

	ssize_t count = pread(memory->fd, to, size, (off_t)address);

	return MAX(count, 0);
}

static const char *page_at(struct process_memory *memory, uint64_t address)
{
	void *page = map_get(&memory->pages, &address, sizeof(address));

	if (page)
		return page;
	page = xcalloc(1, CACHED_PAGE);
	if (read_directly(memory, address, page, CACHED_PAGE) == CACHED_PAGE)
		return *map_slot(&memory->pages, &address, sizeof(address)) = page;
	free(page);
	return NULL;
}

size_t process_memory_read(struct process_memory *memory, uint64_t address, void *to, size_t size)
{
	size_t done = 0;

	if (size > CACHED_PAGE)
		return read_directly(memory, address, to, size);
	for (size_t part; done < size; done += part) {
		size_t offset = (address + done) % CACHED_PAGE;
		const char *page = page_at(memory, address + done - offset);

		if (!page)
			break;
		part = MIN(size - done, CACHED_PAGE - offset);
		memcpy((char *)to + done, page + offset, part);
	}
	return done;
}

/* A bad address gives an error, and a process without memory the end of the file. */
bool process_memory_is_gone(const struct process_memory *memory)
{
	char byte;

	return memory->is_open && (memory->fd < 0 || !pread(memory->fd, &byte, 1, 0));
}

void process_memory_forget(struct process_memory *memory)
{
	map_for_each(entry, &memory->pages)
		free(entry->value);
	map_free(&memory->pages);
}

void process_memory_close(struct process_memory *memory)
{
	process_memory_forget(memory);
	if (memory->is_open)
		close_at(&memory->fd);
	memory->is_open = false;
}
