#include "engine/user_files.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/sysmacros.h>

#include "base/file.h"

/* A process may end before its file is opened, so later ones get a turn too. */
#define OPEN_ATTEMPTS 8

void user_files_free(struct user_files *files)
{
	map_free(&files->by_key);
	map_free(&files->positions);
	user_modules_free(&files->modules);
}

struct user_file *user_files_find(const struct user_files *files, uint64_t key)
{
	return map_get(&files->by_key, &key, sizeof(key));
}

static struct user_file *file_for(struct user_files *files, uint64_t key)
{
	void **slot = map_slot(&files->by_key, &key, sizeof(key));

	if (!*slot)
		*slot = ARENA_NEW(&files->modules.arena, struct user_file, key);
	return *slot;
}

static struct file_identity identity_of(const struct stat *status)
{
	return (struct file_identity){
		.device = major(status->st_dev) << 20 | minor(status->st_dev),
		.inode = status->st_ino,
		.size = status->st_size,
		.seconds = status->st_mtim.tv_sec,
		.nanoseconds = status->st_mtim.tv_nsec,
	};
}

/* Returns `fd` or closes it. Overlays and Btrfs show other device numbers than the kernel uses. */
static int if_identical(int fd, const struct file_identity *wanted)
{
	struct stat status;

	if (fd >= 0 && !fstat(fd, &status)) {
		struct file_identity found = identity_of(&status);

		if (found.size == wanted->size && found.seconds == wanted->seconds &&
		    found.nanoseconds == wanted->nanoseconds &&
		    (uint32_t)found.inode == (uint32_t)wanted->inode)
			return fd;
	}
	close_at(&fd);
	return -1;
}

/* Under chroot, only some tail of the path leads from the root to the file. */
static int open_tail(int root, const char **path, const struct file_identity *wanted)
{
	for (const char *tail = *path; tail; tail = strchr(tail + 1, '/')) {
		int fd = if_identical(open_regular_file(root, tail), wanted);

		if (fd >= 0) {
			*path = tail;
			return fd;
		}
	}
	return -1;
}

static void read_build_id(struct text *first_page, struct build_id *id)
{
	AUTO_ELF_FILE struct elf_file *file = NULL;

	error_free(elf_file_from_memory(first_page, "", &file));
	if (file)
		*id = file->build_id;
}

static struct user_module *open_source(struct user_files *files,
				       const struct source_message *source, const char *path,
				       struct text *contents)
{
	struct process_file mapping = { path, source->start, source->end,
					.inode = source->identity.inode };
	int root = process_open_root(source->pid);
	struct build_id id = { 0 };

	/* A process has no root from the moment that it begins to exit. */
	if (root < 0)
		root = process_open_root(source->parent);

	int fd = open_tail(root, &path, &source->identity);

	if (fd < 0)
		fd = if_identical(process_open_file(source->pid, &mapping), &source->identity);
	if (fd < 0 && root >= 0)
		fd = open_tail(-1, &path, &source->identity);
	if (fd < 0)
		read_build_id(contents, &id);
	return user_module_of_file(&files->modules, fd, root, path, &id);
}

/* The kernel sends its copy only where it has several. Section headers come last in it. */
static struct user_module *open_vdso(struct user_files *files, struct text *contents)
{
	const Elf64_Ehdr *ours = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	if (!files->memory->setup.vdso_image && ours)
		text_append(contents, (const char *)ours,
			    ours->e_shoff + ours->e_shnum * sizeof(Elf64_Shdr));
	return user_module_of_vdso(&files->modules, contents);
}

static bool will_retry(const struct user_file *file)
{
	return file->module->is_gone && file->attempts < OPEN_ATTEMPTS;
}

void user_files_announce(struct user_files *files, const struct source_message *source,
			 const char *path, struct text *contents)
{
	struct user_file *file = file_for(files, source->key);

	if (file->module && !will_retry(file))
		return;
	if (source->kind == SOURCE_PROCESS)
		file->module = user_module_of_process(&files->modules, source->pid);
	else if (source->kind == SOURCE_VDSO)
		file->module = open_vdso(files, contents);
	else
		file->module = open_source(files, source, path, contents);
	file->attempts++;
	if (will_retry(file))
		files->memory->sent[file->key % SENT_SLOTS] = 0;
}

static void report_full(struct user_files *files)
{
	if (!files->is_full)
		error_report(
			error_new("warning: the kernel has no room for more unwind tables, which "
				  "makes some stacks slow; raise -x unwindsize"));
	files->is_full = true;
}

static uint64_t place_table(struct user_files *files, struct user_module *module)
{
	const struct text *table = user_module_table(module);

	if (!table)
		return TABLE_ABSENT;

	void **position = map_slot(&files->positions, &module, sizeof(module));

	if (!*position && table->length <= files->capacity - files->used) {
		*position = (void *)files->used;
		memcpy((char *)files->memory + files->used, table->bytes, table->length);
		files->used += table->length;
	}
	return (uintptr_t)*position;
}

void user_files_load(struct user_files *files, struct user_file *file)
{
	if (file->is_loaded || file->module->perf_map || will_retry(file))
		return;

	struct file_slot *slots = &files->memory->files[file->key % FILE_SLOTS];
	uint64_t position = place_table(files, file->module);

	file->is_loaded = true;
	for (size_t i = 0; position != TABLE_NOT_LOADED && i < FILE_PROBES; i++) {
		if (!slots[i].key) {
			slots[i].table = position;
			__atomic_store_n(&slots[i].key, file->key, __ATOMIC_RELEASE);
			return;
		}
	}
	report_full(files);
}

/* A process that has run could have written to its copy, and the key stands for everyone's. */
static void preload_vdso(struct user_files *files, pid_t pid, const struct process_file *mapping)
{
	if (process_status(pid, "TracerPid") != getpid())
		return;

	AUTO_FREE char *path = xasprintf("/proc/%d/mem", pid);
	AUTO_CLOSE int memory = open(path, O_RDONLY | O_CLOEXEC);
	CLEANUP(text_free) struct text image = { 0 };
	ssize_t size = mapping->end - mapping->start;

	if (pread(memory, text_extend(&image, size), size, mapping->start) != size)
		return;

	struct user_module *module = user_module_of_vdso(&files->modules, &image);

	if (!module->file)
		return;

	struct user_file *file =
		file_for(files, vdso_key(files->memory->setup.seed, module->file->address_size));

	file->module = module;
	user_files_load(files, file);
}

static void preload_file(struct user_files *files, pid_t pid, const struct process_file *mapping)
{
	int fd = process_open_file(pid, mapping);
	struct stat status;

	if (fd < 0 || fstat(fd, &status)) {
		close_at(&fd);
		return;
	}

	struct file_identity identity = identity_of(&status);
	uint64_t key = loose_file_key(files->memory->setup.seed, &identity);
	struct user_file *file =
		file_for(files, major(status.st_dev) ? file_key(key, &identity) : key);

	if (file->module && !file->module->is_gone)
		close(fd);
	else
		file->module = user_module_of_file(&files->modules, fd, process_open_root(pid),
						   mapping->path, &(struct build_id){ 0 });
	user_files_load(files, file);
}

void user_files_preload(struct user_files *files, pid_t pid, const process_file_list *mappings)
{
	vec_for_each(mapping, mappings)
		(mapping->is_vdso ? preload_vdso : preload_file)(files, pid, mapping);
}
