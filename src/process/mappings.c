#include "process/mappings.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "base/file.h"
#include "process/auxv.h"
#include "process/loader.h"
#include "process/regular_file.h"

#define OWN_MAPS_LIMIT (64 << 20)
#define DELETED " (deleted)"

/* The PROCMAP_QUERY of Linux 6.11, which finds one mapping (commit ed5d583a88a9). */
struct mapping_query {
	uint64_t size, query_flags, address;
	uint64_t start, end, flags, page_size, offset, inode;
	uint32_t device_major, device_minor, name_size, build_id_size;
	uint64_t name, build_id;
};

#define QUERY_MAPPING _IOWR('f', 17, struct mapping_query)

enum {
	QUERY_EXECUTABLE = 0x04,
	QUERY_SHARED = 0x08,
	QUERY_OR_NEXT = 0x10,
	QUERY_FILE_BACKED = 0x20,
};

static char *without_deleted(char *path)
{
	size_t length = strlen(path);

	if (length > strlen(DELETED) && !strcmp(path + length - strlen(DELETED), DELETED))
		path[length - strlen(DELETED)] = '\0';
	return path;
}

static bool parse_mapping(char *line, struct process_file *file, bool *is_code)
{
	char *next;

	file->start = strtoull(line, &next, 16);
	file->end = strtoull(next + 1, &next, 16);
	if (strlen(next) < strlen(" r-xp 0 0:0 0"))
		return false;
	file->is_executable = next[3] == 'x';
	file->is_shared = next[4] != 'p';
	*is_code = file->is_executable && !file->is_shared;
	file->offset = strtoull(next + strlen(" r-xp "), &next, 16);

	unsigned high = strtoul(next, &next, 16), low = strtoul(next + 1, &next, 16);

	file->device = makedev(high, low);
	file->inode = strtoull(next, &next, 10);
	next += strspn(next, " ");
	file->path = without_deleted(next);
	file->is_vdso = !strcmp(next, "[vdso]");
	return file->inode || file->is_vdso;
}

/* On Btrfs and overlayfs stat() gives other numbers than /proc, so map the file and ask /proc. */
bool process_file_read_numbers(int fd, struct process_file *file)
{
	CLEANUP(text_free) struct text maps = { 0 };
	void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
	struct process_file each;
	bool is_code;

	if (page == MAP_FAILED)
		return false;
	error_free(file_read("/proc/self/maps", OWN_MAPS_LIMIT, &maps));
	munmap(page, 1);
	for (char *rest = text_string(&maps), *line; (line = strtok_r(rest, "\n", &rest));) {
		if (parse_mapping(line, &each, &is_code) && each.start == (uintptr_t)page) {
			file->device = each.device;
			file->inode = each.inode;
			return true;
		}
	}
	return false;
}

bool process_file_is(const struct process_file *file, int fd)
{
	struct process_file opened;

	return process_file_read_numbers(fd, &opened) && opened.device == file->device &&
	       opened.inode == file->inode;
}

/* The kernel vouches that the process has this file, so our own rights may open it. */
int process_open_mapped(const struct process *process, uint64_t start, uint64_t end)
{
	AUTO_CLOSE int directory = process_open_directory(process);
	AUTO_FREE char *path =
		xasprintf("/proc/self/fd/%d/map_files/%" PRIx64 "-%" PRIx64, directory, start, end);

	return directory < 0 ? -1 : open_regular_file(path);
}

/* Returns `fd` or closes it. */
static int if_mapped(const struct process_file *file, int fd)
{
	if (fd < 0 || process_file_is(file, fd))
		return fd;
	close(fd);
	errno = ESTALE;
	return -1;
}

int process_open_file(const struct process *process, const struct process_file *file)
{
	/* Only Dowse's own command line leads to a file that is not mapped yet. */
	if (!file->end)
		return open_regular_file(file->path);

	/* This fails as the loader splits its first mapping. */
	int fd = process_open_mapped(process, file->start, file->end);

	if (fd < 0)
		fd = if_mapped(file, process_open_path(process,
						       process_inner_path(process, file->path), 0));
	if (fd < 0 && process->root >= 0)
		fd = if_mapped(file, process_open_outside(process, file->path));
	return fd;
}

/* The subvolumes of one Btrfs share a device here, and repeat each other's inode numbers. */
bool process_files_equal(const struct process_file *a, const struct process_file *b)
{
	return a->inode == b->inode && a->device == b->device && !strcmp(a->path, b->path);
}

void process_files_add(struct arena *arena, process_file_list *files, struct process_file file)
{
	vec_for_each(known, files) {
		if (process_files_equal(known, &file)) {
			/* It may have several mappings of code. */
			known->is_program |= file.is_program;
			return;
		}
	}
	file.path = arena_strdup(arena, file.path);
	vec_push_in(arena, files, file);
}

bool process_file_at(const struct process *process, uint64_t address, struct arena *arena,
		     struct process_file *file)
{
	CLEANUP(text_free) struct text maps = { 0 };
	bool is_code;

	error_free(process_read(process, "maps", &maps));
	for (char *rest = text_string(&maps), *line; (line = strtok_r(rest, "\n", &rest));) {
		if (parse_mapping(line, file, &is_code) && address >= file->start &&
		    address < file->end) {
			file->path = arena_strdup(arena, file->path);
			return is_code && !file->is_vdso;
		}
	}
	return false;
}

bool process_file_of_data(const struct process *process, uint64_t address, struct arena *arena,
			  struct process_file *file)
{
	CLEANUP(text_free) struct text maps = { 0 };
	struct process_file each, before = { 0 };
	bool is_code;

	error_free(process_read(process, "maps", &maps));
	for (char *rest = text_string(&maps), *line; (line = strtok_r(rest, "\n", &rest));
	     before = each) {
		each = (struct process_file){ 0 };
		parse_mapping(line, &each, &is_code);
		if (address < each.start || address >= each.end)
			continue;
		*file = each.inode || before.end != each.start ? each : before;
		file->path = file->inode ? arena_strdup(arena, file->path) : NULL;
		return file->inode && !file->is_shared;
	}
	return false;
}

struct error *process_code_mappings(const struct process *process, struct arena *arena,
				    process_file_list *mappings)
{
	CLEANUP(text_free) struct text maps = { 0 };

	TRY(process_read(process, "maps", &maps));
	for (char *rest = text_string(&maps), *line; (line = strtok_r(rest, "\n", &rest));) {
		struct process_file file = { 0 };
		bool is_code;

		parse_mapping(line, &file, &is_code);
		if (!file.is_executable)
			continue;
		/* A JIT that maps its code twice does so through a shared file. */
		file.inode = file.is_shared ? 0 : file.inode;
		file.path = arena_strdup(arena, file.path);
		vec_push_in(arena, mappings, file);
	}
	return NULL;
}

static int open_maps(const struct process *process)
{
	AUTO_CLOSE int directory = process_open_directory(process);

	return directory < 0 ? -1 : openat(directory, "maps", O_RDONLY | O_CLOEXEC);
}

bool process_can_query_mappings(const struct process *process)
{
	AUTO_CLOSE int maps = open_maps(process);
	struct mapping_query query = { sizeof(query), QUERY_OR_NEXT };

	return !ioctl(maps, QUERY_MAPPING, &query);
}

bool process_query_code(const struct process *process, uint64_t start, uint64_t end,
			struct arena *arena, process_file_list *mappings)
{
	AUTO_CLOSE int maps = open_maps(process);
	char path[PATH_MAX] = "";

	for (struct mapping_query query = { .end = start }; query.end < end;) {
		query = (struct mapping_query){
			sizeof(query), QUERY_EXECUTABLE | QUERY_FILE_BACKED | QUERY_OR_NEXT,
			query.end, .name_size = sizeof(path), .name = (uintptr_t)path
		};
		if (ioctl(maps, QUERY_MAPPING, &query))
			return errno == ENOENT;
		if (query.start < end && !(query.flags & QUERY_SHARED))
			vec_push_in(arena, mappings,
				    { arena_strdup(arena, without_deleted(path)), query.start,
				      query.end, query.offset,
				      makedev(query.device_major, query.device_minor), query.inode,
				      .is_executable = true });
	}
	return true;
}

static struct error *add_mapped(const struct process *process, struct arena *arena,
				process_file_list *files)
{
	CLEANUP(text_free) struct text maps = { 0 };
	struct auxv marks = auxv_read(process);
	uint64_t loader_inode = 0;

	TRY(process_read(process, "maps", &maps));
	for (char *rest = text_string(&maps), *line; (line = strtok_r(rest, "\n", &rest));) {
		struct process_file file = { 0 };
		bool is_code;

		if (!parse_mapping(line, &file, &is_code))
			continue;
		if (file.start == marks.loader)
			loader_inode = file.inode;
		file.is_program = marks.entry >= file.start && marks.entry < file.end;
		file.is_loader = loader_inode && file.inode == loader_inode;
		if (is_code)
			process_files_add(arena, files, file);
	}
	return NULL;
}

static void add_expected(const struct process *process, struct arena *arena,
			 process_file_list *files)
{
	const char *program = NULL, *loader = NULL;
	library_list libraries = { 0 };

	vec_for_each(file, files) {
		if (file->is_program)
			program = file->path;
		else if (file->is_loader)
			loader = file->path;
		else if (!file->is_vdso)
			return;
	}
	if (program && loader)
		loader_list_libraries(process, loader, program, arena, &libraries);
	vec_for_each(path, &libraries) {
		AUTO_CLOSE int fd = open_regular_file(*path);
		struct process_file library = { *path };

		if (fd >= 0 && process_file_read_numbers(fd, &library))
			process_files_add(arena, files, library);
	}
}

/* Credentials are read last, so a file mapped after a privilege drop never gets the old ones. */
struct error *process_files(struct process *process, struct arena *arena, process_file_list *files)
{
	TRY(add_mapped(process, arena, files));
	process_refresh(process);
	add_expected(process, arena, files);
	return NULL;
}
